import { expect, test } from "vitest";
import { ODD_REPLIES } from "@/cli/demo/fake-hubspot/server";
import { renderMetrics } from "@/lib/features/metrics/metrics";
import { withActivity } from "@/lib/features/portals/activity";
import { getPortal } from "@/lib/features/portals/list-portals";
import { previewSubject } from "@/lib/features/privacy/subject";
import { drain, edit, feed, T0 } from "../support/notifications";
import { A, B, withTwoPortals } from "../support/portals";

test("a portal over its limit delays no other's backfill, and the figures show both", async () => {
  const { fake, context, a, b, connect } = await withTwoPortals({ objects: { contact: { properties: ["email"] } } });
  for (const { portal } of [a, b]) {
    portal.now = () => T0;
    for (let n = 0; n < 3; n++) portal.create("0-1", { email: `p${n}@example.test` });
  }
  fake.intercept = (_path, _reply, portalId) => (portalId === a.portal.id ? ODD_REPLIES.dailyLimit : undefined);
  await Promise.all([connect(a), connect(b)]);
  await drain(context, "definitions", "schedules", "syncs");

  const calls = fake.calls.filter(({ portalId }) => portalId === b.portal.id).length;
  expect(await withActivity(context.db, [await getPortal(context, A), await getPortal(context, B)])).toMatchObject([
    { records: 0, lastSyncAt: null, callsToday: 1, limitedUntil: expect.any(Date) },
    { records: 3, lastSyncAt: expect.any(Date), callsToday: calls, limitedUntil: null, lastWebhookAt: null },
  ]);
  await context.sql`update ratchet.portals set first_seen_at = now() - interval '5000 s'`;
  const metrics = await renderMetrics(context);
  expect(metrics).toMatch(/^ratchet_oldest_sync_age_seconds 50\d\d/m);
  expect(metrics).toContain('ratchet_portals{connection="connected"} 2');
});

test("a portal that hangs delays no other's address look-ups", async () => {
  const { fake, context, a, b, connect } = await withTwoPortals();
  await Promise.all([connect(a), connect(b)]);
  const optOuts = [a, b].map(({ portal }) => {
    const { id } = portal.create("0-1", { email: "mira@example.test" });
    return edit(id, Date.now(), "hs_email_optout", "true", { portalId: portal.id });
  });
  await feed(context, optOuts);
  await context.sql`update ratchet.address_lookups set due_at = now()`;
  let answer = () => {};
  const hanging = new Promise((resolve) => (answer = resolve));
  fake.intercept = (_path, _reply, portalId) => (portalId === a.portal.id ? hanging : undefined);

  const job = context.jobs.find(({ queue }) => queue.name === "addresses");
  const [slow, quick] = (await job.lanes(context)).map((lane) => job.run(context, lane));
  await quick;
  expect(await context.sql`select portal_id::text from ratchet.address_lookups`.values()).toEqual([[A]]);
  answer();
  await slow;
});

test("a portal that hangs holds up no column of the typed tables", async () => {
  const { fake, context, a, b, connect } = await withTwoPortals({ objects: { contact: { properties: ["email"] } } });
  await Promise.all([connect(a), connect(b)]);
  fake.intercept = (_path, _reply, portalId) => (portalId === a.portal.id ? new Promise(() => {}) : undefined);
  await drain(context, "layouts");
  expect(fake.abandoned).toBe(0);
  expect(await context.sql`select email from hubspot.contacts`).toEqual([]);
});

test("a privacy request asks every portal, and names one that it cannot ask", async () => {
  const { context, a, b, connect } = await withTwoPortals();
  await Promise.all([connect(a), connect(b)]);
  for (const { portal } of [a, b]) portal.create("0-1", { email: "mira@example.test" });
  const preview = () => previewSubject(context, { email: "mira@example.test" });
  expect(await preview()).toMatchObject({ contacts: [{ portalId: A }, { portalId: B }], warning: null });
  a.uninstalled = true;
  for (const _ of [1, 2]) {
    expect(await preview()).toMatchObject({ contacts: [{ portalId: B }], warning: expect.stringContaining(A) });
  }
});
