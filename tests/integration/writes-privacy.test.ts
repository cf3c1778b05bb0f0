import { expect, test } from "vitest";
import { exportPerson } from "@/lib/features/privacy/export-person";
import { retentionChore } from "@/lib/features/retention/feature";
import { emptySensitiveWrites } from "@/lib/features/writes/privacy";
import { apiOf } from "../support/api";
import { drain, PORTAL } from "../support/notifications";
import { ADMIN } from "../support/syncs";
import { tablesHolding } from "../support/traces";
import { newWritingPortal } from "../support/writes";

test("an export has a person's writes, and an erasure scrubs waiting, failed and past ones", async () => {
  const { context, portal, contacts, write, send, deliver, statuses, updates } = await newWritingPortal(1);
  const [contact] = contacts;
  const ids = [await write(contact, { note: "secret past" }), await write(contact, { plan: "secret refused" })];
  await send();
  ids.push(await write(contact, { note: "secret waiting" }));
  const { writes } = await exportPerson(context, ADMIN, { portalId: PORTAL, contactId: String(contact.id) });
  expect(writes.map(({ properties }) => properties[0].value)).toEqual([
    "secret waiting",
    "secret refused",
    "secret past",
  ]);
  const sent = updates();

  portal.erase(contact);
  await deliver();
  await drain(context, "layouts", "tables", "erasures");
  await send();

  expect(await tablesHolding(context, "secret ")).toEqual([]);
  expect([await statuses(...ids), updates()]).toEqual([["done", "failed", "failed"], sent]);
  expect((await apiOf(context).get("/failures")).items).toEqual([]);
  await expect(write(contact, { note: "again" })).rejects.toThrow("has been erased");
});

test("a property that turns sensitive is no longer written, and its past writes are emptied", async () => {
  const { context, contacts, write, send, get } = await newWritingPortal(2);
  const ids = [await write(contacts[0], { note: "past" })];
  await send();
  ids.push(await write(contacts[1], { note: "waiting" }));
  await context.sql`update ratchet.definitions set sensitive = true where name = 'note'`;
  expect(await Promise.all(ids.map(get))).toMatchObject(ids.map(() => ({ properties: [{ value: null }] })));

  await send();
  // A user then takes the property out of the config.
  await emptySensitiveWrites({ ...context, config: { ...context.config, objects: [] } });

  expect(await context.sql`select from ratchet.write_values where value is not null`).toHaveLength(0);
  expect(await Promise.all(ids.map(get))).toMatchObject([
    { status: "done", properties: [{ value: null }] },
    { status: "failed", properties: [{ value: null }], error: expect.stringContaining("sensitive") },
  ]);
});

test("pruning takes finished writes, and keeps failed and waiting ones", async () => {
  const { context, contacts, write, send } = await newWritingPortal();
  await write(contacts[0], { plan: "pro" });
  await write(contacts[1], { plan: "unknown" });
  await send();
  await write(contacts[2], { plan: "team" });
  await context.sql`update ratchet.writes set finished_at = finished_at - interval '40 days'`;

  await retentionChore.run({ ...context, settings: { ...context.settings, RATCHET_RETENTION_DAYS: 30 } });

  expect((await context.sql`select value from ratchet.write_values order by write_id`).flatMap(Object.values)).toEqual([
    "unknown",
    "team",
  ]);
});
