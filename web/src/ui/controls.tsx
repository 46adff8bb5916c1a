import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { formatDateTime, formatRelativeTime } from "../core/format.ts";
import { getRuntimeColour } from "../core/runtimes.ts";
import { Icon, type IconName } from "./icon.tsx";

interface SegmentedControlProps<T> {
  label: string;
  value: T;
  choices: readonly (readonly [T, string])[];
  onChange: (value: T) => void;
}

export function SegmentedControl<T extends string>({ label, value, choices, onChange }: SegmentedControlProps<T>) {
  return (
    <fieldset class="switch" aria-label={label}>
      {choices.map(([choice, text]) => (
        <button type="button" key={choice} aria-pressed={choice === value} onClick={() => onChange(choice)}>
          {text}
        </button>
      ))}
    </fieldset>
  );
}

/** Returns `value` if it is in `choices`, otherwise the first choice. */
export function resolveChoice<T extends string>(
  choices: readonly [readonly [T, string], ...(readonly [T, string])[]],
  value: string | undefined,
): T {
  return (choices.find(([choice]) => choice === value) ?? choices[0])[0];
}

export function ToggleButton(props: { on: boolean; onChange: (on: boolean) => void; children: ComponentChildren }) {
  return (
    <button type="button" class="button" aria-pressed={props.on} onClick={() => props.onChange(!props.on)}>
      {props.children}
    </button>
  );
}

export function CopyButton({ text, label = "Copy", icon = "copy" }: { text: string; label?: string; icon?: IconName }) {
  const [isCopied, setCopied] = useState(false);
  const copyText = async () => {
    await navigator.clipboard.writeText(text);
    setCopied(true);
    setTimeout(() => setCopied(false), 1200);
  };
  return (
    <button type="button" class="button copy" title={text.length < 300 ? text : undefined} onClick={copyText}>
      <Icon name={isCopied ? "check" : icon} />
      {isCopied ? "Copied" : label}
    </button>
  );
}

export const PALETTE_SIZE = 8;
export const getPaletteColour = (index: number) =>
  index >= 0 && index < PALETTE_SIZE ? `var(--c${index})` : "var(--c-other)";

export function RuntimeLabel({ name }: { name: string }) {
  return (
    <span class="runtime" style={{ "--dot": getRuntimeColour(name) }}>
      {name}
    </span>
  );
}

export function RelativeTime({ time }: { time: number }) {
  return <time title={formatDateTime(time)}>{formatRelativeTime(time)}</time>;
}
