import { expect, test } from "vitest";
import { getBatch } from "@/lib/features/intake/get-batch";
import { batchesJob } from "@/lib/features/intake/job";
import { laneOf } from "@/lib/features/intake/lanes";
import { requestErasure } from "@/lib/features/privacy/request-erasure";
import { startReplay } from "@/lib/features/replay/manage";
import { retentionChore } from "@/lib/features/retention/feature";
import { liftAllowance } from "../support/clocks";
import { address, emailOf, mayEmail } from "../support/consent";
import { leaveOpen, newContext } from "../support/database";
import { drain, edit, feed, item, store, T0 } from "../support/notifications";
import { allRuns, anyEdit } from "../support/processors";
import { ADMIN } from "../support/syncs";
import { bodyOf, tablesHolding } from "../support/traces";
import { eventually, untilBlocked } from "../support/wait";

const of = (portalId, objectId, value = "lead") => edit(objectId, T0, "stage", value, { portalId });
const logged = async ({ sql }, portalId) =>
  (await sql`select from ratchet.notifications where portal_id = ${portalId}`).length;

test.each([
  ['[{"portalId":7},{"portalId":7},{"portal_id": "08"}]', "8"],
  ['[{"portalId":9999999999999999999}]', "0"],
  ["not JSON", "0"],
])("the lane of %s is %s", (body, lane) => expect(laneOf(Buffer.from(body))).toBe(lane));

test("an edit goes in with the first call, however much another portal has waiting", async () => {
  liftAllowance();
  const context = await newContext();
  await Promise.all(Array.from({ length: 900 }, (_, id) => store(context, [of(1, id)])));
  await store(context, [of(2, 1)]);
  await batchesJob.run(context, "all");
  expect([await logged(context, 1), await logged(context, 2)]).toEqual([400, 1]);
});

test("a locked portal holds back only its own items, even of a shared batch, and uses up no attempt", async () => {
  liftAllowance();
  const context = await newContext();
  const unlock = await leaveOpen(context, "select pg_advisory_xact_lock(hashtextextended('ratchet mirror', 1))");
  await store(context, [of(1, 1)]);
  await batchesJob.run(context, "all");
  await store(context, [of(1, 2), of(2, 1), of(2, 2)]);
  await store(context, [of(3, 1)]);
  await batchesJob.run(context, "all");
  await batchesJob.run(context, "all");
  expect([await logged(context, 1), await logged(context, 2), await logged(context, 3)]).toEqual([0, 2, 1]);

  await unlock();
  await drain(context, "batches");
  expect([await logged(context, 1), await logged(context, 2)]).toEqual([2, 2]);
  expect(await context.sql`select from ratchet.duplicates`).toHaveLength(0);
  expect(await context.sql`select from ratchet.batches where jsonb_array_length(attempts) <> 1`).toHaveLength(0);
});

test("a doubt waits for its locked portal, and holds back no other", async () => {
  const context = await newContext();
  const unlock = await leaveOpen(context, "select pg_advisory_xact_lock(hashtextextended('ratchet mirror', 1))");
  const doubt = (id) => edit(id, "never", "hs_email_optout", "true", { portalId: 1 });
  await store(context, [of(2, 1), doubt(1), doubt(2)]);
  await store(context, JSON.stringify(doubt(3)));
  await store(context, [of(2, 2)]);
  await eventually(async () => {
    await batchesJob.run(context, "all");
    return (await logged(context, 2)) === 2;
  });

  await unlock();
  await drain(context, "batches");
  expect(await context.sql`select from ratchet.opt_outs`).toHaveLength(3);
});

test("a doubt that names no portal waits for its contact's locked one, and holds back no other", async () => {
  liftAllowance();
  const context = await newContext();
  await feed(context, [edit(1, T0, "email", "a@example.test", { portalId: 1 }), of(2, 9)]);
  const unlock = await leaveOpen(context, "select pg_advisory_xact_lock(hashtextextended('ratchet mirror', 1))");
  const doubt = edit(1, T0, "hs_email_optout", "true", { portalId: undefined });
  for (const batch of [[of(2, 2), doubt], [doubt], JSON.stringify(doubt), [of(2, 3)]]) await store(context, batch);
  await batchesJob.run(context, "all");
  expect(await logged(context, 2)).toBe(3);

  await unlock();
  await drain(context, "batches");
  expect(await context.sql`select from ratchet.opt_outs where portal_id = 1`).toHaveLength(3);
  expect(await context.sql`select from ratchet.batches where jsonb_array_length(attempts) <> 1`).toHaveLength(0);
});

test("items of an unknown type count for consent and erasure, though the rest of their batch had to wait", async () => {
  liftAllowance();
  const context = await newContext();
  await feed(context, [address(1, T0, "a"), address(2, T0, "quillon")]);
  const unlock = await leaveOpen(context, "select pg_advisory_xact_lock(hashtextextended('ratchet mirror', 1))");
  await store(context, [
    edit(1, T0, "hs_email_optout", "true", { subscriptionType: "contact.propertyChanged" }),
    item("form.submission", undefined, T0, { from: emailOf("quillon") }),
    of(1, 1),
  ]);
  await batchesJob.run(context, "all");
  await unlock();
  await drain(context, "batches");
  expect(await mayEmail(context, ["a"])).toEqual([false]);

  await requestErasure(context, ADMIN, { email: emailOf("quillon") });
  await drain(context, "erasures");
  expect(await tablesHolding(context, "quillon")).toEqual([]);
});

test("while one portal's statement hangs, the same call takes the edits of others", async () => {
  liftAllowance({ slowPortal: "1" });
  const context = await newContext();
  await feed(context, [of(1, 1)]);
  const unlock = await leaveOpen(context, "select from ratchet.records for update");
  await store(context, [of(1, 1, "won")]);
  await store(context, [of(2, 1)]);
  const draining = drain(context, "batches");
  await eventually(async () => (await logged(context, 2)) === 1);
  await untilBlocked(context);
  await store(context, [of(3, 1)]);
  await eventually(async () => (await logged(context, 3)) === 1);
  expect(await logged(context, 1)).toBe(1);
  await unlock();
  await draining;
  expect(await logged(context, 1)).toBe(2);
});

test("items of an unlisted portal change nothing, until it is listed and their batch is replayed", async () => {
  const context = await newContext({}, { portals: [1] });
  const [batchId] = await feed(context, [of(1, 1), edit(1, T0, "hs_email_optout", "true", { portalId: 55500123 })]);
  expect(await tablesHolding(context, "55500123")).toEqual(["batches", "faulty_items", "mentions"]);
  expect(await getBatch(context, batchId)).toMatchObject({
    status: "done",
    unlisted: 1,
    items: [{ outcome: "applied" }, { outcome: "unlisted", reason: expect.stringContaining("portal 55500123") }],
  });

  const listed = await newContext({ DATABASE_URL: context.settings.DATABASE_URL }, { portals: [1, 55500123] });
  await startReplay(listed, ADMIN, { kind: "batch", batchId });
  await drain(listed, "replays", "batches");
  expect(await getBatch(listed, batchId)).toMatchObject({ unlisted: 0, duplicates: 0 });
  expect(await logged(listed, 55500123)).toBe(1);
});

test("consent and writes for an unlisted portal that has sent webhooks are refused with a true reason", async () => {
  const context = await newContext({}, { portals: [1] });
  await feed(context, [of(2, 1)]);
  const reason = /taken in nothing of portal 2.*config's portals/;
  await expect(mayEmail(context, ["a"], undefined, "2")).rejects.toThrow(reason);
  await expect(context.sql`select may_email(2, 'a@example.test')`).rejects.toThrow(reason);
  await expect(context.sql`select hubspot.write(2, 'contact', 1, '{"stage": "lead"}')`).rejects.toThrow(reason);
});

test("an erasure reaches unlisted items, by an address or by a privacy deletion", async () => {
  const context = await newContext({}, { portals: [1] });
  const [id] = await feed(context, [edit(1, T0, "email", "mira@example.test", { portalId: 2 }), of(2, 3, "bystander")]);
  await feed(context, [of(2, 1, "quillon"), of(2, 2, "zephyr")]);
  await feed(context, [item("contact.privacyDeletion", 2, T0, { portalId: 2 })]);
  await requestErasure(context, ADMIN, { email: "mira@example.test" });
  await drain(context, "erasures");
  for (const text of ["mira@", "quillon", "zephyr"]) expect(await tablesHolding(context, text)).toEqual([]);
  expect(await bodyOf(context, id)).toContain("bystander");
});

test("a request to erase someone of an unlisted portal tells nobody, and hides what the mirror had from before", async () => {
  const before = await newContext();
  await feed(before, [edit(1, T0, "email", "mira@example.test", { portalId: 2 })]);
  const config = { portals: [1], processors: [anyEdit({ kinds: ["privacyDeletion"], appliesTo: () => true })] };
  const context = await newContext({ DATABASE_URL: before.settings.DATABASE_URL }, config);
  await feed(context, [edit(1, T0, "email", "mira@example.test", { portalId: 55500123 })]);
  const changeNumbers = () => context.sql`select change_number from ratchet.records`;
  const unchanged = await changeNumbers();

  await requestErasure(context, ADMIN, { email: "mira@example.test", portalId: "2" });
  await requestErasure(context, ADMIN, { contactId: "1", portalId: "55500123" });
  await drain(context, "erasures");

  expect(await tablesHolding(context, "mira@")).toEqual([]);
  expect(await tablesHolding(context, "55500123")).toEqual(["batches", "erasures", "faulty_items"]);
  expect([await logged(context, 2), await allRuns(context)]).toEqual([1, []]);
  expect(await context.sql`select status from hubspot_records`).toEqual([{ status: "erased" }]);
  expect(await changeNumbers()).not.toEqual(unchanged);
});

test("retention gives way to a locked portal, and prunes once it is free", async () => {
  const context = await newContext({ RATCHET_RETENTION_DAYS: "30" });
  await feed(context, [of(1, 1), of(2, 1)]);
  await context.sql`update ratchet.batches set received_at = now() - interval '40 days'`;
  const unlock = await leaveOpen(context, "select pg_advisory_xact_lock(hashtextextended('ratchet mirror', 2))");
  expect([await retentionChore.run(context), await logged(context, 1)]).toEqual(["done", 1]);
  await unlock();
  expect([await retentionChore.run(context), await logged(context, 1)]).toEqual(["more", 0]);
});
