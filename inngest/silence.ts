import { setTimeout as sleep } from "node:timers/promises";
import type { EventPayload } from "inngest";
import { endEpisode, raiseEpisode } from "@/lib/features/alerts/episodes";
import { listOpenAlerts } from "@/lib/features/alerts/list-alerts";
import type { Context } from "@/lib/features/feature";
import { within } from "@/lib/platform/durations";
import { expectCalls, isCallLate, noteCall } from "@/lib/queue/expected-calls";
import { SWEEP_MINUTES, sweepRequested } from "./events";

// Inngest is silent when a call that it owes is a minute late. An idle installation is owed only the next sweep.

const LATE_MS = 60_000;
const LAST_CHANCE_MS = 5000;
/** These notes must not hold up the events and steps that they are about. */
const NOTE_WITHIN_MS = 1000;

/** Call it before the events are sent, or their calls could come first. */
export function expectRuns(context: Context, events: EventPayload[]): Promise<void> {
  const calls = events.map(({ name, data, ts = 0 }) => ({
    topic: data?.lane ? `${name}/${data.lane}` : name,
    inMs: Math.max(ts - Date.now(), 0),
  }));
  return note(context, expectCalls(context.db, calls));
}

export function noteRun(context: Context): Promise<void> {
  const noted = noteCall(context.db, { topic: sweepRequested.name, inMs: SWEEP_MINUTES * 60_000 });
  return note(
    context,
    noted.then(() => endEpisode(context, "inngest-silent")),
  );
}

/** Raises the alert if so. A call may be late because Ratchet itself was away, so Inngest is first asked once more. */
export async function isSilent(context: Context, askForSweep: () => Promise<void>): Promise<boolean> {
  if (!(await isCallLate(context.db, LATE_MS))) return false;
  if ((await listOpenAlerts(context)).some(({ kind }) => kind === "inngest-silent")) return true;
  await Promise.all([askForSweep(), sleep(LAST_CHANCE_MS)]);
  if (!(await isCallLate(context.db, LATE_MS))) return false;
  await raiseEpisode(context, {
    kind: "inngest-silent",
    title: "Inngest has stopped calling",
    advice:
      "Ratchet does the work itself meanwhile; on a serverless host, only after each webhook. Check that Inngest is up, that it can reach /api/inngest, and that its plan is not used up.",
    path: "/batches",
  });
  return true;
}

function note({ log }: Context, write: Promise<void>): Promise<void> {
  return within(NOTE_WITHIN_MS, write).catch((error: unknown) => log.warn({ error }, "could not note Inngest's calls"));
}
