import { and, eq, type SQL, type SQLWrapper, sql } from "drizzle-orm";
import { alertMessages, alerts, channels, episodes } from "@/db/schema/alerts";
import type { AlertKind, Context, Finding } from "@/lib/features/feature";
import { DAY_MS, HOUR_MS } from "@/lib/platform/durations";
import type { Transaction } from "@/lib/platform/platform";
import { transact } from "@/lib/platform/platform";
import type { Queue } from "@/lib/queue/queue";
import { growingWaits } from "@/lib/queue/queue";

export const messageQueue: Queue = {
  name: "alerts",
  page: "/alerts/channels",
  reportsOwnFailures: true,

  table: alertMessages,
  retryWaits: growingWaits({ first: 5000, factor: 2, longest: HOUR_MS, total: 7 * DAY_MS }),
};

/** What keeps going wrong and right again gets this many alerts that are alike within the window, and no more. */
export const MOST_IN_WINDOW = 2;
export const WINDOW = sql`interval '6 hours'`;

export interface NewAlert extends Finding {
  kind: AlertKind;
  /** Tells episodes of one kind apart: a portal's id, say. */
  subject?: string;
  failures?: number;
}

/** Says that something is wrong. Only the first call raises an alert, until `endEpisode`. */
export async function raiseEpisode(context: Context, notice: NewAlert): Promise<void> {
  const { kind, subject = "" } = notice;
  await transact(context, async (tx) => {
    const { count } = await tx.insert(episodes).values({ kind, subject }).onConflictDoNothing();
    if (count > 0 && !(await reopenRecent(tx, kind))) await addAlert(tx, notice);
  });
}

/** Where good requests and bad ones alternate, each bad one starts an episode, and anyone can send a bad one. */
async function reopenRecent(tx: Transaction, kind: AlertKind): Promise<boolean> {
  if (kind !== "signatures-rejected") return false;
  const { count } = await tx.execute(sql`
    update ${episodes} set alert_id = recent.id from (
      select max(id) as id from ${alerts} where kind = ${kind} and created_at > now() - ${WINDOW}
      having count(*) >= ${MOST_IN_WINDOW}) as recent
    where kind = ${kind}`);
  return count > 0;
}

export async function endEpisode({ db }: Context, kind: AlertKind, subject = ""): Promise<void> {
  await db.delete(episodes).where(isEpisode(kind, subject));
}

export function isEpisode(kind: AlertKind, subject: string | SQLWrapper): SQL | undefined {
  return and(eq(episodes.kind, kind), eq(episodes.subject, subject));
}

/** Stores an alert as its episode's latest, and queues it for every channel. */
export async function addAlert(tx: Transaction, { subject = "", ...notice }: NewAlert): Promise<void> {
  const added = tx
    .insert(alerts)
    .values({ subject, ...notice })
    .returning({ id: alerts.id });
  await tx.execute(sql`
    with added as (${added.getSQL()}),
    latest as (update ${episodes} set alert_id = (select id from added) where ${isEpisode(notice.kind, subject)})
    insert into ${alertMessages} (alert_id, channel_id)
    select added.id, channel.id from added, (select id from ${channels} for key share) as channel`);
  tx.wake(messageQueue.name);
}
