import { useLayoutEffect, useRef } from "preact/hooks";
import { connectionState, lakePath, staleWarning } from "../core/live.ts";
import { buildHref, getCurrentPath, getFilterParams, navigate } from "../core/route.ts";
import { useKeyboardShortcuts } from "../core/shortcuts.ts";
import { useStore } from "../core/store.ts";
import { Icon } from "./icon.tsx";

const CONNECTION_LABELS = {
  connecting: ["", ""],
  streaming: ["Live", "The stream is running, and this page follows it."],
  idle: ["Not streaming", "Run “transcript-lake stream” to collect transcripts while this page is closed."],
  stale: ["Behind", "The lake lacks recent events."],
  offline: ["Server stopped", "Run “transcript-lake serve” again, and open the address that it prints."],
  unauthorized: ["Locked", ""],
};

const SHORTCUTS = {
  Anywhere: [
    ["/", "Search"],
    ["1 – 6", "Change the screen"],
    ["t", "Light or dark"],
    ["?", "These keys"],
  ],
  Sessions: [
    ["j k", "Next, previous"],
    ["o", "Open"],
    ["] [", "Open the next, the previous"],
    ["Esc", "Back to the list"],
  ],
  Reader: [
    ["j k", "Next, previous step"],
    ["o", "Fold or unfold"],
    ["n p", "Next, previous prompt"],
    ["e", "Next failure"],
    ["g G", "Start, end"],
    ["f", "Messages only"],
  ],
  Others: [
    ["Ctrl-Enter", "Run the SQL"],
    ["n p", "Next, previous difference"],
  ],
};

const root = document.documentElement;
root.dataset.theme = localStorage.getItem("theme") ?? "";

// Selecting the theme that matches the system preference clears the override.
function toggleTheme(): void {
  const systemTheme = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const nextTheme = (root.dataset.theme || systemTheme) === "dark" ? "light" : "dark";
  root.dataset.theme = nextTheme === systemTheme ? "" : nextTheme;
  localStorage.setItem("theme", root.dataset.theme);
}

function startSearch(): void {
  if (getCurrentPath() === "/search") document.querySelector<HTMLInputElement>("#search")?.select();
  else navigate(buildHref("/search", getFilterParams()));
}

function handleSearchShortcut(event: KeyboardEvent): void {
  if (event.key !== "k" || !(event.ctrlKey || event.metaKey)) return;
  event.preventDefault();
  startSearch();
}

export function StaleBanner() {
  const warning = useStore(staleWarning);
  return (
    warning && (
      <p class="stale-banner" role="alert">
        {warning}
      </p>
    )
  );
}

export function TopBar({ screens }: { screens: { path: string; name: string }[] }) {
  const state = useStore(connectionState);
  const lake = useStore(lakePath);
  const helpPopover = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => addEventListener("keydown", handleSearchShortcut), []);
  useKeyboardShortcuts({
    ...Object.fromEntries(
      screens.map(({ path }, index) => [index + 1, () => navigate(buildHref(path, getFilterParams()))]),
    ),
    "/": startSearch,
    "?": () => helpPopover.current?.showPopover(),
    t: toggleTheme,
  });
  return (
    <header class="top-bar">
      <a class="brand" href="/" title={lake}>
        <img src="/icon.svg" alt="" width="22" height="22" />
        <span>Transcript Lake</span>
      </a>
      <nav>
        {screens.map(({ path, name }) => (
          <a
            key={path}
            href={buildHref(path, getFilterParams())}
            aria-current={path === getCurrentPath() ? "page" : undefined}
          >
            {name}
          </a>
        ))}
      </nav>
      <button type="button" class="search-button" onClick={startSearch}>
        <Icon name="search" />
        Search everything
        <kbd>/</kbd>
      </button>
      <span class={`connection ${state}`} role="status" title={CONNECTION_LABELS[state][1]}>
        <span>{CONNECTION_LABELS[state][0]}</span>
      </span>
      <button
        type="button"
        class="button plain keys"
        popovertarget="keys"
        aria-label="Keyboard shortcuts"
        title="Keyboard shortcuts (?)"
      >
        <Icon name="keyboard" />
      </button>
      <button
        type="button"
        class="button plain"
        aria-label="Light or dark"
        title="Light or dark (t)"
        onClick={toggleTheme}
      >
        <Icon name="theme" />
      </button>
      <div ref={helpPopover} id="keys" class="shortcuts" popover="auto">
        {Object.entries(SHORTCUTS).map(([groupName, keys]) => (
          <section key={groupName}>
            <h3>{groupName}</h3>
            {keys.map(([key, action]) => (
              <p key={key}>
                {action} <kbd>{key}</kbd>
              </p>
            ))}
          </section>
        ))}
      </div>
    </header>
  );
}
