import { HOUR_MS } from "@/lib/platform/durations";
import type { Platform, Wake } from "@/lib/platform/platform";
import type { Job } from "./job";
import { createLine, type Line } from "./line";

/** How often to look for work that woke nobody here: another server's, or a dead one's. */
const SWEEP_MS = 5000;
/** How many of a job's known lanes a sweep calls again, longest idle first. So many idle lanes cost no more than a few. */
const RECHECKED_LANES = 16;
const LONGEST_TIMER_MS = HOUR_MS;
const WAIT_AFTER_ERROR_MS = 1000;

export interface Driver {
  wake: Wake;
  /** Takes no more work, and resolves when what is under way has finished. */
  stop(): Promise<void>;
}

interface Lane {
  callers: number;
  /** Counts wake-ups, so that a caller notices one that came while it was finding nothing to do. */
  wakes: number;
  wokenAt: number;
  timer?: NodeJS.Timeout;
}

interface DrivenJob<Given> extends Job<Given> {
  inLine: Line;
  /** The lanes that have been called, and may still have unfinished work. */
  known: Map<string, Lane>;
}

/** Calls the jobs from inside the server. It is a wake-up and a timer: all state is in the jobs' own rows. */
export function startLocalDriver<Given extends Platform>(base: Given, given: readonly Job<Given>[]): Driver {
  const platform: Given = { ...base, wake };
  const underWay = new Set<Promise<void>>();
  let stopped = false;
  const jobs = given.map((job): DrivenJob<Given> => ({ ...job, inLine: createLine(job), known: new Map() }));

  function wake(name: string, laneName?: string): void {
    const job = jobs.find((candidate) => candidate.queue.name === name);
    if (!job || stopped) return;
    if (laneName === undefined) track(wakeLanes(job, Number.POSITIVE_INFINITY));
    else wakeLane(job, laneName);
  }

  /** Wakes the lanes that have unfinished work, but no more than `mostKnown` of those that have been called before. */
  async function wakeLanes(job: DrivenJob<Given>, mostKnown: number): Promise<void> {
    try {
      const names = await job.lanes(platform);
      for (const [name, lane] of job.known)
        if (!lane.callers && !lane.timer && !names.includes(name)) job.known.delete(name);
      const wokenAt = (name: string): number => job.known.get(name)?.wokenAt ?? 0;
      const known = names.filter((name) => job.known.has(name)).sort((a, b) => wokenAt(a) - wokenAt(b));
      const unknown = names.filter((name) => !job.known.has(name));
      for (const name of [...unknown, ...known.slice(0, mostKnown)]) wakeLane(job, name);
    } catch (error) {
      platform.log.warn({ job: job.queue.name, error }, "could not look for work");
    }
  }

  function wakeLane(job: DrivenJob<Given>, name: string): void {
    const lane = job.known.get(name) ?? { callers: 0, wakes: 0, wokenAt: 0 };
    job.known.set(name, lane);
    lane.wakes++;
    lane.wokenAt = Date.now();
    if (lane.callers < job.concurrency && !stopped) track(drain(job, name, lane));
  }

  async function drain(job: DrivenJob<Given>, name: string, lane: Lane): Promise<void> {
    lane.callers++;
    for (let calls = 0; !stopped; calls++) {
      const wakesBefore = lane.wakes;
      const next = await job
        .inLine(name, async () => (stopped ? null : job.run(platform, name)))
        .catch((error: unknown) => {
          platform.log.warn({ job: job.queue.name, lane: name, error }, "job interrupted");
          return WAIT_AFTER_ERROR_MS;
        });
      // Several calls in a row mean a backlog, which is worth another caller.
      if (next === 0 && calls > 0) wakeLane(job, name);
      if (next === 0 || (lane.wakes !== wakesBefore && lane.callers === 1)) continue;
      clearTimeout(lane.timer);
      const wait = lane.wakes === wakesBefore ? next : 0;
      lane.timer =
        wait === null ? undefined : setTimeout(wakeLane, Math.min(wait, LONGEST_TIMER_MS), job, name).unref();
      break;
    }
    lane.callers--;
  }

  function track(work: Promise<void>): void {
    underWay.add(work);
    void work.finally(() => underWay.delete(work));
  }

  const sweepers = jobs.map((job) => {
    const sweep = (): void => track(wakeLanes(job, RECHECKED_LANES));
    sweep();
    return setInterval(sweep, job.pollMs?.(platform) ?? SWEEP_MS).unref();
  });

  return {
    wake,
    async stop() {
      stopped = true;
      for (const sweeper of sweepers) clearInterval(sweeper);
      await Promise.all(underWay);
      for (const { known } of jobs) for (const { timer } of known.values()) clearTimeout(timer);
    },
  };
}
