import { eq, inArray, sql } from "drizzle-orm";
import type { Queryable } from "@/db/client";
import { alertMessages, alerts, channels } from "@/db/schema/alerts";
import type { Context } from "@/lib/features/feature";
import { summarize } from "@/lib/platform/errors";
import { workOn } from "@/lib/queue/claim";
import type { Job } from "@/lib/queue/job";
import { type Claim, hasten, isOutOfRetries, pendingLanes, reopen } from "@/lib/queue/queue";
import { all, settle } from "@/lib/queue/settle";
import { messageQueue } from "./episodes";
import { type AlertSent, sendAlert } from "./send-alert";

/** A lane for each channel. */
export const messagesJob: Job<Context> = {
  title: "Send alerts",
  queue: messageQueue,
  concurrency: 1,
  lanes: ({ db }) => pendingLanes(db, messageQueue, alertMessages.channelId),
  run: (context, lane) =>
    workOn(context.db, messageQueue, { where: eq(alertMessages.channelId, Number(lane)), limit: 1 }, (claim) =>
      sendClaimed(context, claim),
    ),
};

async function sendClaimed({ db, settings }: Context, claim: Claim): Promise<void> {
  const [row] = await db
    .select({ alert: alerts, channel: channels, attempts: alertMessages.attempts })
    .from(alertMessages)
    .innerJoin(alerts, eq(alerts.id, alertMessages.alertId))
    .innerJoin(channels, eq(channels.id, alertMessages.channelId))
    .where(inArray(alertMessages.id, claim.ids));
  if (!row) return;
  // Those who have it already are not sent it again.
  const owed = row.attempts.findLast(({ detail }) => detail?.refused)?.detail?.refused;
  const { error, retryAfterMs, refused } = await sendAlert(
    settings,
    row.channel.settings,
    row.alert,
    owed?.toString().split(" "),
  ).catch((thrown): AlertSent => ({ ms: 0, error: summarize(thrown) }));
  const detail = refused && { refused: refused.join(" ") };
  await settle(
    db,
    claim,
    all(claim.ids, error ? { outcome: "failed", error, detail, notBeforeMs: retryAfterMs } : { outcome: "done" }),
  );
  if (!error) await catchUp(db, row.channel.id);
}

/** Makes all that a channel has missed due now, however long ago, since it has just taken a message. */
export async function catchUp(db: Queryable, channelId: number): Promise<void> {
  await hasten(db, messageQueue, sql`channel_id = ${channelId}`);
  await reopen(db, messageQueue, sql`channel_id = ${channelId} and ${isOutOfRetries}`);
}
