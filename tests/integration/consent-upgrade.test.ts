import { expect, test } from "vitest";
import { migrate } from "@/db/migrate";
import { addLifts } from "@/lib/features/consent/address-words";
import { countWaitingOptOuts } from "@/lib/features/consent/waiting";
import { ALL, address, emailOf, mayEmail, merge } from "../support/consent";
import { newContext } from "../support/database";
import { drain, edit, feed, PORTAL, T0 } from "../support/notifications";
import { newReleasedDatabase } from "../support/released-database";

const released = async () => newContext({ DATABASE_URL: await newReleasedDatabase() });

test("0.1.0's answers, a user's view and a mailer's grants outlast the upgrade, and what waited now counts", async () => {
  const context = await released();
  const role = `mailer_${process.pid}_${Date.now()}`;
  await context.sql.unsafe(`
    create view blocked as select email from target_emails where not may_email(portal_id, email);
    create role ${role}; grant select on target_emails, blocked to ${role};
    grant execute on function may_email(bigint, text, text) to ${role}`);
  await migrate(context.db, "db");

  const names = ["ada", "cleo", "dev", "eva", "finn", "hana", "ivo"];
  expect(await mayEmail(context, names)).toEqual([true, false, false, true, true, false, false]);
  const blocked = await context.sql.begin(async (sql) => {
    await sql.unsafe(`set local role ${role}`);
    return sql`select email from blocked order by 1`.values();
  });
  expect(blocked.flat()).toEqual(["cleo", "dev", "ivo"].map(emailOf));
  expect(await context.sql`select contact_id, blank from ratchet.opt_outs where not opted_out order by 1`).toEqual([
    { contact_id: "5", blank: true },
    { contact_id: "6", blank: false },
  ]);

  expect(await countWaitingOptOuts(context.db)).toBe(1);
  await feed(context, [address(7, T0, "gus")]);
  expect([await countWaitingOptOuts(context.db), await mayEmail(context, ["gus"])]).toEqual([0, [false]]);
});

test("after 0.1.0 has pruned its log, a lift is a blank, and nothing late lifts an erased contact's opt-out", async () => {
  const context = await released();
  await context.sql`delete from ratchet.notifications where object_id in (6, 8)`;
  await context.sql`delete from ratchet.properties where object_id = 6`;
  await migrate(context.db, "db");
  expect(await context.sql`select blank from ratchet.opt_outs where contact_id = 6 and not opted_out`).toEqual([
    { blank: true },
  ]);
  await feed(context, [edit(8, T0 + 86_400_000, ALL, "")]);
  await drain(context, "erasures");
  expect(await mayEmail(context, ["hana"])).toEqual([false]);
});

test.each([
  [
    "an admin",
    (context) => addLifts(context, { name: "admin", role: "admin" }, PORTAL, { emails: [emailOf("straße")] }),
  ],
  ["a new contact", (context) => feed(context, [address(80, T0, "straße"), edit(80, Date.now(), ALL, "false")])],
])("a hash of an unfolded address still matches, and %s can lift it", async (_, lift) => {
  const context = await released();
  await context.sql`
    update ratchet.addresses set address = ratchet.hashed_address(hash_key, portal_id, ${emailOf("straße")})
    from ratchet.consent_settings where contact_id = 8`;
  await migrate(context.db, "db");
  expect(await mayEmail(context, ["straße"])).toEqual([false]);
  await lift(context);
  expect(await mayEmail(context, ["straße"])).toEqual([true]);
});

test("the opt-outs, addresses and merges that 0.1.0 did not understand now count", async () => {
  const context = await released();
  const unknown = { ...edit(6, T0, ALL, "true"), subscriptionType: "contact.propertyChanged" };
  const items = [edit(1, "never", ALL, "true"), address(4, "never", "dev.new"), merge("never", 5, 7), unknown];
  for (const [index, one] of items.entries()) {
    await context.sql`
      insert into ratchet.batches (id, status, size, source, headers, body)
      values (${50 + index}, 'done', 1, 'hubspot', '{}', ${Buffer.from(JSON.stringify([one]))})`;
  }
  await context.sql`
    insert into ratchet.faulty_items (id, outcome, cause)
    select batch * 1000000, 'unreadable', 'is no time' from generate_series(50, 52) as batch`;
  await context.sql`
    insert into ratchet.notifications select (jsonb_populate_record(logged, ${JSON.stringify({
      id: 53_000_000,
      kind: "unsupported",
      outcome: "unsupported",
      fingerprint: "00000000-0000-0000-0000-000000000053",
      details: { subscriptionType: unknown.subscriptionType, fields: "{}" },
    })}::text::jsonb)).* from ratchet.notifications as logged where object_id = 6 limit 1`;
  await migrate(context.db, "db");
  const names = ["ada", "dev.new", "eva", "finn"];
  expect(await mayEmail(context, names)).toEqual([true, true, true, true]);
  await drain(context, "batches");
  expect(await mayEmail(context, names)).toEqual([false, false, false, false]);
});
