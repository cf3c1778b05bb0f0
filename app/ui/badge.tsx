import type { ReactNode } from "react";
import { capitalised } from "@/lib/platform/words";

export const TONES = {
  neutral: "bg-sunken text-muted",
  accent: "bg-accent-soft text-accent",
  good: "bg-good-soft text-good",
  warn: "bg-warn-soft text-warn",
  bad: "bg-bad-soft text-bad",
};

export type Tone = keyof typeof TONES;

export function Badge({ tone = "neutral", children }: { tone?: Tone; children: ReactNode }): ReactNode {
  return <span className={`badge ${TONES[tone]}`}>{children}</span>;
}

const WORDS: [Tone, string[]][] = [
  ["good", ["applied", "done", "active"]],
  ["accent", ["pending", "running", "waiting", "merged"]],
  ["warn", ["stale", "retrying", "paused", "incomplete", "unlisted"]],
  ["bad", ["failed", "failing", "unreadable"]],
];

/** A status or an outcome, in the colour that it has on every page. */
export function Status({ of }: { of: string }): ReactNode {
  const tone = WORDS.find(([, words]) => words.includes(of))?.[0];
  return <Badge tone={tone}>{capitalised(of)}</Badge>;
}
