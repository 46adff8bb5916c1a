import { type ComponentType, render } from "preact";
import { useErrorBoundary } from "preact/hooks";
import { Tooltip } from "./charts/tooltip.tsx";
import { Compare } from "./compare/compare.tsx";
import { connectionState, pollChanges } from "./core/live.ts";
import { getCurrentPath, handleLinkClick, useParams } from "./core/route.ts";
import { useStore } from "./core/store.ts";
import { Overview } from "./overview/overview.tsx";
import { Search } from "./search/search.tsx";
import { Secrets } from "./secrets/secrets.tsx";
import { Sessions } from "./sessions/sessions.tsx";
import { SqlConsole } from "./sql/console.tsx";
import { StaleBanner, TopBar } from "./ui/header.tsx";
import { ErrorMessage, Notice } from "./ui/states.tsx";
import "./styles/base.css";
import "./styles/layout.css";
import "./styles/text.css";
import "./styles/overview.css";
import "./styles/sessions.css";
import "./styles/reader.css";
import "./styles/tools.css";

const DEFAULT_SCREEN = { path: "/", name: "Overview", Screen: Overview };
const SCREENS = [
  DEFAULT_SCREEN,
  { path: "/sessions", name: "Sessions", Screen: Sessions },
  { path: "/search", name: "Search", Screen: Search },
  { path: "/sql", name: "SQL", Screen: SqlConsole },
  { path: "/compare", name: "Compare", Screen: Compare },
  { path: "/secrets", name: "Secrets", Screen: Secrets },
];

function TokenRequiredNotice() {
  return (
    <Notice title="This page needs its token">
      <p>Open the full URL that this command printed. The token in it is new each time the server starts.</p>
      <pre class="commands">transcript-lake serve</pre>
    </Notice>
  );
}

function ErrorBoundary({ Screen }: { Screen: ComponentType }) {
  const [error] = useErrorBoundary();
  return error ? <ErrorMessage error={error} /> : <Screen />;
}

function App() {
  useParams();
  const isUnauthorized = useStore(connectionState) === "unauthorized";
  const { path, name, Screen } = SCREENS.find((screen) => screen.path === getCurrentPath()) ?? DEFAULT_SCREEN;
  document.title = `${name} · Transcript Lake`;
  return (
    <>
      <TopBar screens={SCREENS} />
      <StaleBanner />
      <main>{isUnauthorized ? <TokenRequiredNotice /> : <ErrorBoundary key={path} Screen={Screen} />}</main>
      <Tooltip />
    </>
  );
}

addEventListener("click", handleLinkClick);
pollChanges();
render(<App />, document.body);
