import { eq, sql } from "drizzle-orm";
import { alertMessages, channels } from "@/db/schema/alerts";
import type { Context } from "@/lib/features/feature";
import type { Actor } from "@/lib/platform/actor";
import { assertAllowedHost } from "@/lib/platform/address-guard";
import { audit } from "@/lib/platform/audit";
import { noSuch } from "@/lib/platform/errors";
import { transact } from "@/lib/platform/platform";
import type { Exchange } from "@/lib/platform/post";
import { seal } from "@/lib/platform/secrets";
import { assertCurrent } from "@/lib/platform/version";
import type { Channel, NewChannel, Renaming } from "./channel-schema";
import { messageQueue } from "./episodes";
import { catchUp } from "./job";
import { sendAlert } from "./send-alert";

export function listChannels({ db }: Context): Promise<Channel[]> {
  const unsent = sql`${alertMessages} where channel_id = channels.id and (status = 'pending' or failures > 0)`;
  return db
    .select({
      id: channels.id,
      version: channels.version,
      kind: channels.kind,
      name: channels.name,
      label: channels.label,
      waiting: sql<number>`(select count(*)::int from ${unsent})`,
      error: sql<string | null>`(
        select attempts -> -1 -> 'error' ->> 'message' from ${unsent} and failures > 0
        order by attempts -> -1 ->> 'at' desc limit 1)`,
    })
    .from(channels)
    .orderBy(channels.id);
}

export async function createChannel(context: Context, actor: Actor, channel: NewChannel): Promise<{ id: number }> {
  const { settings } = context;
  const { name = null, ...given } = channel;
  const host = given.kind === "smtp" ? given.host : new URL(given.url).hostname;
  assertAllowedHost(settings, host);
  const label = given.kind === "smtp" ? `${given.to.join(", ")} through ${host}` : host;
  return transact(context, async (tx) => {
    const [row] = await tx
      .insert(channels)
      .values({ kind: given.kind, name, label, settings: seal(settings, JSON.stringify(given)) })
      .returning({ id: channels.id });
    const id = Number(row?.id);
    await audit(tx, actor, "Added an alert channel", subjectOf({ id, name, label }));
    return { id };
  });
}

export async function renameChannel(
  context: Context,
  actor: Actor,
  id: number,
  { name, version }: Renaming,
): Promise<{ id: number }> {
  await transact(context, async (tx) => {
    const [channel = noSuch("channel", id)] = await tx
      .select()
      .from(channels)
      .where(eq(channels.id, id))
      .for("no key update");
    assertCurrent(version, channel.version);
    if (name === channel.name) return;
    await tx
      .update(channels)
      .set({ name, version: channel.version + 1 })
      .where(eq(channels.id, id));
    await audit(tx, actor, "Renamed an alert channel", `${subjectOf(channel)} → ${name ?? channel.label}`);
  });
  return { id };
}

export async function deleteChannel(context: Context, actor: Actor, id: number): Promise<{ id: number }> {
  await transact(context, async (tx) => {
    const [channel = noSuch("channel", id)] = await tx.delete(channels).where(eq(channels.id, id)).returning();
    await audit(tx, actor, "Deleted an alert channel", subjectOf(channel));
  });
  return { id };
}

export async function testChannel(context: Context, actor: Actor, id: number): Promise<Exchange> {
  const [channel = noSuch("channel", id)] = await context.db.select().from(channels).where(eq(channels.id, id));
  await audit(context.db, actor, "Sent a test", subjectOf(channel));
  const exchange = await sendAlert(context.settings, channel.settings, {
    kind: "test",
    failures: null,
    createdAt: new Date(),
    title: "This is a test",
    advice: "Alerts will reach you here. There is nothing to do.",
    path: "/alerts",
  });
  if (!exchange.error) {
    await catchUp(context.db, id);
    context.wake(messageQueue.name, String(id));
  }
  return exchange;
}

function subjectOf({ id, name, label }: Pick<Channel, "id" | "name" | "label">): string {
  return `Channel ${id} (${name ?? label})`;
}
