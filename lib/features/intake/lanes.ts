import { sql } from "drizzle-orm";
import type { Database, Queryable } from "@/db/client";
import { distinctValues } from "@/db/fragments";
import { batches } from "@/db/schema/intake";
import { namedPortals } from "@/lib/hubspot/payloads/named-portals";
import { within } from "@/lib/platform/durations";

// Step 1 has a lane for each portal. A driver sees only one, so that many portals cost Inngest no more runs than one.

/** The portal that a body names least, so that an edit does not wait behind the import that it was sent with. */
export function laneOf(body: Buffer): string {
  return namedPortals(body)[0] ?? "0";
}

/** What one transaction takes: about 8,000 items. The number of batches is for batches of one. */
export const LIST = { batches: 400, bytes: 2_500_000 };

/** A lane with this much due is worth transactions of its own. */
const LARGE = { batches: 100, bytes: 300_000 };

export type DueLane = { lane: string; batches: number; bytes: number };

/** The lanes with new batches due, the smallest first. Of a large one, only enough is counted to tell that it is. */
export function findDueLanes(db: Queryable): Promise<DueLane[]> {
  const isNew = sql`status = 'pending' and not alone`;
  return db.execute<DueLane>(sql`
    select lanes.id::text as lane, count(*)::int as batches, sum(bytes)::float8 as bytes
    from (${distinctValues(batches, batches.lane, isNew)}) as lanes (id), lateral (
      select octet_length(body) as bytes from ${batches} where ${isNew} and lane = lanes.id and due_at <= now()
      order by background, due_at, id limit ${LARGE.batches}) as due
    group by lanes.id order by 3`);
}

interface LaneState {
  /** How many of this server's lists it is in. */
  lists: number;
  takenAt: number;
  /** `suspect` was in a quick list of several lanes that failed. `slow` has been too slow by itself, or locked. */
  pace: "quick" | "suspect" | "slow";
  /** Since when every try has found its portal's mirror locked. */
  lockedSince?: number;
  /** The end of the latest list that has its items and another portal's. */
  mixedList?: Promise<unknown>;
}

/** What this server has seen of the lanes. It only decides the order of work, so losing it costs nothing. */
class Lanes {
  /** Whether a call is taking quick lists while its own list is under way. */
  isHelped = false;
  readonly #states = new Map<string, LaneState>();

  stateOf(lane: string): LaneState {
    const state = this.#states.get(lane) ?? { lists: 0, takenAt: 0, pace: "quick" };
    this.#states.set(lane, state);
    return state;
  }

  /** The small lanes that can share a transaction, as many as fit; and each suspect one in a list of its own. */
  quickLists(due: readonly DueLane[]): string[][] {
    const shared: string[] = [];
    const suspects: string[][] = [];
    const room = { ...LIST };
    for (const { lane, batches, bytes } of due.filter((one) => this.#isQuick(one))) {
      if (this.stateOf(lane).pace === "suspect") suspects.push([lane]);
      else if (batches <= room.batches && bytes <= room.bytes) {
        shared.push(lane);
        room.batches -= batches;
        room.bytes -= bytes;
      }
    }
    return shared.length > 0 ? [shared, ...suspects] : suspects;
  }

  /** Of the other lanes, the one that has waited longest. One that is at work already comes last. */
  nextPatient(due: readonly DueLane[]): string | undefined {
    const lanes = due.filter((one) => !this.#isQuick(one)).map(({ lane }) => ({ lane, ...this.stateOf(lane) }));
    return lanes.sort((one, other) => one.lists - other.lists || one.takenAt - other.takenAt)[0]?.lane;
  }

  async atWork<Result>(lanes: readonly string[], work: () => Promise<Result>): Promise<Result> {
    const states = lanes.map((lane) => this.stateOf(lane));
    for (const state of states) Object.assign(state, { lists: state.lists + 1, takenAt: Date.now() });
    try {
      return await work();
    } finally {
      for (const state of states) state.lists--;
    }
  }

  /** Two lists that share several portals would each get some of the locks and be split up, so one waits a while. */
  afterMixedLists<Result>(portalIds: readonly string[], mostMs: number, work: () => Promise<Result>): Promise<Result> {
    if (portalIds.length < 2) return work();
    const states = portalIds.map((portalId) => this.stateOf(portalId));
    const result = within(mostMs, Promise.all(states.map(({ mixedList }) => mixedList))).then(work, work);
    const mixedList = Promise.allSettled([result]).then(() => {});
    for (const state of states) state.mixedList = mixedList;
    return result;
  }

  #isQuick({ lane, batches, bytes }: DueLane): boolean {
    const { lists, pace } = this.stateOf(lane);
    return batches < LARGE.batches && bytes < LARGE.bytes && lists === 0 && pace !== "slow";
  }
}

const lanesByPool = new WeakMap<Database, Lanes>();

export function lanesOf(db: Database): Lanes {
  const lanes = lanesByPool.get(db) ?? new Lanes();
  lanesByPool.set(db, lanes);
  return lanes;
}
