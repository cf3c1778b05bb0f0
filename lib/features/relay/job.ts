import { eq, sql } from "drizzle-orm";
import { milliseconds } from "@/db/fragments";
import { episodes } from "@/db/schema/alerts";
import { deliveries, endpoints, senders } from "@/db/schema/relay";
import { endEpisode } from "@/lib/features/alerts/episodes";
import { recordFailure, recordSuccess } from "@/lib/features/alerts/streaks";
import type { Context } from "@/lib/features/feature";
import { transact } from "@/lib/platform/platform";
import { claimDue, holding, workOn } from "@/lib/queue/claim";
import type { Job } from "@/lib/queue/job";
import type { Claim, NextDue } from "@/lib/queue/queue";
import { hasten, isPending, nextDue, pendingLanes } from "@/lib/queue/queue";
import { all, settle } from "@/lib/queue/settle";
import type { Tried } from "./attempt";
import { attempt, recordAttempt } from "./attempt";
import { deliveryQueue, RETRY_SPAN_MS, senderQueue } from "./deliveries";
import type { EndpointRow } from "./get-endpoints";
import { isLocked, itsStreak } from "./get-endpoints";
import { abandonDeliveries } from "./manage-endpoints";
import { streakOf } from "./names";
import { isRefusal, MOST_REFUSED_ITEMS, pauseAsGone, refusesEverything } from "./refusals";
import { sendableReader } from "./sendable";

export const deliveriesJob: Job<Context> = {
  title: "Deliver to endpoints",
  queue: deliveryQueue,
  concurrency: 1,
  lanes: ({ db }) => pendingLanes(db, deliveryQueue, deliveries.endpointId),
  run: (context, lane) => serve(context, Number(lane)),
};

async function serve(context: Context, id: number): Promise<NextDue> {
  const { db, settings } = context;
  const [endpoint] = await db.select().from(endpoints).where(eq(endpoints.id, id));
  if (endpoint?.deletedAt) {
    // Step 1, a replay or a last request was under way when it was deleted.
    await transact(context, (tx) => abandonDeliveries(tx, id));
    await endEpisode(context, "endpoint-failing", String(id));
  }
  if (!endpoint || endpoint.deletedAt || endpoint.paused || isLocked(settings, endpoint)) return null;

  const [itsDeliveries, itsSender] = [eq(deliveries.endpointId, id), eq(senders.id, id)];
  const hasDueWork = sql`exists (select from ${deliveries} where ${isPending(itsDeliveries)} and due_at <= now())`;
  const sender = await claimDue(db, senderQueue, { where: sql`${itsSender} and ${hasDueWork}`, limit: 1 });
  if (sender.ids.length === 0) {
    const due = await nextDue(db, deliveryQueue, itsDeliveries);
    return due && Math.max(due, (await nextDue(db, senderQueue, itsSender)) ?? 0);
  }
  await holding(db, sender, async () =>
    settle(db, sender, [[id, { outcome: "waiting", ms: await sendDue(context, id) }]]),
  );
  return 0;
}

/** No request starts after this long, which keeps a call short enough to be one step on a serverless host. */
const SEND_FOR_MS = 2000;
/** Fewer than the second alert's five, so that one bad moment raises one alert. */
const MOST_IN_FLIGHT = 4;
const PROBE_WAIT = { first: 1000, factor: 1.5, longest: 300_000 };

/** The transaction that last wrote an endpoint's row. */
const writtenBy = sql<string>`endpoints.xmin::text`;

/** Sends an endpoint's due deliveries for a while. The caller has claimed its sender. Returns how long to leave it alone. */
async function sendDue(context: Context, id: number): Promise<number> {
  const { db } = context;
  const [row] = await db
    .select({ endpoint: endpoints, streak: episodes, writtenBy })
    .from(endpoints)
    .leftJoin(episodes, itsStreak)
    .where(eq(endpoints.id, id));
  if (!row || row.endpoint.paused || row.endpoint.deletedAt) return 0;
  const { endpoint, streak } = row;
  const refusesAll = streak !== null && (await refusesEverything(db, id, streak.startedAt));
  const limit = streak || endpoint.mode === "latest" ? 1 : MOST_IN_FLIGHT;
  // Any change to the endpoint ends this call, so that a pause or a new URL takes effect at once.
  const where = sql`endpoint_id = ${id} and (select ${writtenBy} from ${endpoints} where id = ${id}) = ${row.writtenBy}`;
  const readSendable = sendableReader(db, where);
  const ends = Date.now() + SEND_FOR_MS;
  const claimMore = (): Promise<Claim> => claimDue(db, deliveryQueue, { where, limit });

  let ahead: Promise<Claim> | undefined;
  while (ahead || Date.now() < ends) {
    const claim = await (ahead ?? claimMore());
    if (claim.ids.length === 0) break;
    let tried: Tried[] = [];
    ahead = undefined;
    await holding(db, claim, async () => {
      tried = await attempt(context, endpoint, claim, readSendable);
      // The endpoint has changed since these were claimed.
      if (tried.length === 0) return settle(db, claim, all(claim.ids, { outcome: "waiting", ms: 0 }));
      // When nothing can come between these and the next, those are claimed while these are settled.
      const goesOn = !streak && Date.now() < ends && tried.every(({ exchange, moved }) => !exchange?.error && !moved);
      if (goesOn) ahead = claimMore();
      await Promise.all([recordAttempt(context, claim, tried, refusesAll ? "back" : "front"), ahead]);
    });

    const exchanges = tried.flatMap(({ exchange }) => exchange ?? []);
    const anyAccepted = exchanges.some(({ error }) => !error);
    if (streak && anyAccepted) await catchUp(context, endpoint);
    if (exchanges.some(({ status }) => status === 410)) {
      await pauseAsGone(context, endpoint);
      break;
    }

    // The search for the item at fault is no failure of the endpoint's, unless every item seems to be at fault.
    const failed = tried.flatMap(({ exchange, moved }) => (exchange?.error && (refusesAll || !moved) ? exchange : []));
    if (failed.length > 0 && streak && Date.now() - streak.startedAt.getTime() > RETRY_SPAN_MS)
      await expire(context, id);
    let failures = 0;
    for (const { error } of failed) failures = await recordFailure(context, streakOf(endpoint), error?.message);

    const waits = exchanges.map(({ error, retryAfterMs = 0 }) => (error ? retryAfterMs : 0));
    if (!anyAccepted && !failed.every(isRefusal)) waits.push(probeWait(failures));
    if (refusesAll && failed.length > 0) waits.push(probeWait(failures - MOST_REFUSED_ITEMS));
    const wait = Math.max(0, ...waits);
    // Around a failure, the next call reads the streak afresh.
    if (wait > 0 || streak || failed.length > 0) return wait;
  }
  return 0;
}

async function catchUp(context: Context, endpoint: EndpointRow): Promise<void> {
  const length = await recordSuccess(context, streakOf(endpoint));
  // A delivery that has failed more often than the endpoint has a fault of its own, and keeps to its own schedule.
  await hasten(context.db, deliveryQueue, sql`endpoint_id = ${endpoint.id} and failures <= ${length}`);
}

/** Deliveries that wait behind probes use up no attempts, so their schedule alone would never end them. */
async function expire({ db }: Context, endpointId: number): Promise<void> {
  const where = sql`endpoint_id = ${endpointId} and queued_at < now() - ${milliseconds(RETRY_SPAN_MS)}`;
  const error = { code: "expired", message: "The endpoint accepted nothing for three days." };
  await hasten(db, deliveryQueue, where);
  await workOn(db, deliveryQueue, { where, limit: 10_000 }, (claim) =>
    settle(db, claim, all(claim.ids, { outcome: "failed", error, final: true })),
  );
}

function probeWait(failures: number): number {
  const { first, factor, longest } = PROBE_WAIT;
  return Math.min(first * factor ** (failures - 1), longest) * (1 - Math.random() / 10);
}
