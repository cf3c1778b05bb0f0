import { expect, test } from "vitest";
import { migrate } from "@/db/migrate";
import { signIn } from "@/lib/features/auth/session";
import { authenticateToken } from "@/lib/features/auth/tokens";
import { previewSubject } from "@/lib/features/privacy/subject";
import { setPaused } from "@/lib/features/processors/manage";
import { resumeEndpoint, updateEndpoint } from "@/lib/features/relay/manage-endpoints";
import { getReplay } from "@/lib/features/replay/get-replays";
import { getBacklog } from "@/lib/queue/health";
import { drain, edit, feed, PORTAL, T0 } from "../support/notifications";
import { ADMIN, newReceiver, newRelayContext } from "../support/relay";
import { newReleasedDatabase, RELEASED } from "../support/released-database";
import { grantByDefault, grantedTo, newRoleName, runAs } from "../support/roles";
import { miscounted, tablesHolding } from "../support/traces";

const openReleased = async (before) => newRelayContext({ DATABASE_URL: await newReleasedDatabase(before) });
const MAY_EMAIL = `select may_email(${PORTAL}, 'ada@example.test')`;

test("a database of 0.1.0 opens whole, with a user's own view and grants, and its waiting work finishes", async () => {
  const context = await openReleased();
  const { sql } = context;
  const role = newRoleName();
  await sql.unsafe(`
    create view blocked as
      select name from unnest('{ada,ben,cleo,dev,eva,finn,gus,hana,ivo,jo}'::text[]) as name
      where not may_email(${PORTAL}, name || '@example.test');
    create view my_records as select * from hubspot_records;
    create view my_links as select * from hubspot_associations;
    create view my_targets as select * from target_emails;
    create role ${role};
    grant select on all tables in schema public to ${role};
    grant execute on function may_email(bigint, text, text), may_email(bigint, text, bigint) to ${role}`);
  const read = (query) => runAs(context, role, query);
  const blocked = async () => (await read("select name from blocked")).map(({ name }) => name);
  const held = async () => ({
    records: await read("select * from my_records order by object_id"),
    links: await read("select * from my_links order by object_id"),
    targets: await read(
      "select email, all_email_opt_out_at, all_email_opt_out from my_targets where email < 'i' and all_email_opt_out_at is not null order by 1",
    ),
    grants: await grantedTo(context, role),
    log: await sql`select id, outcome, property_value from ratchet.notifications order by id`,
    bodies: await sql`select id, body from ratchet.batches order by id`,
  });
  const before = await held();
  expect(before.records).toHaveLength(13);
  expect(await blocked()).toEqual(["cleo", "dev", "hana"]);

  await migrate(context.db, "db");

  expect(await held()).toEqual(before);
  expect(await sql`select id from ratchet.notifications where scrubbed order by id`.values()).toEqual([
    ["1000013"],
    ["2000006"],
  ]);
  expect(await blocked()).toEqual(expect.arrayContaining(["cleo", "dev", "hana"]));
  expect(await signIn(context, RELEASED.admin)).not.toHaveLength(0);
  expect(await authenticateToken(context, `Bearer ${RELEASED.supportToken}`)).toMatchObject({ role: "support" });
  expect(await getReplay(context, 1)).toMatchObject({ status: "done" });
  expect((await previewSubject(context, { email: "ada.old@example.test" })).contacts).toHaveLength(2);

  const receiver = await newReceiver();
  await updateEndpoint(context, ADMIN, 1, { url: receiver.url });
  await resumeEndpoint(context, ADMIN, 1);
  await setPaused(context, ADMIN, "email-opt-out", false);
  await sql`update ratchet.batches set due_at = now()`;
  const [repeatId] = await feed(
    context,
    [edit(1, T0, "firstname", "Ada", { attemptNumber: 3 })],
    [edit(7, T0, "email", "gus@example.test"), edit(8, T0 + 1, "lastname", "Hanazawa")],
  );
  for (const queue of ["runs", "deliveries"]) await sql.unsafe(`update ratchet.${queue} set due_at = now()`);
  await drain(context, "erasures", "runs", "deliveries");

  expect(await getBacklog(context)).toMatchObject({ batches: 0, runs: 0, deliveries: 0 });
  expect(await blocked()).toEqual(["cleo", "dev", "gus", "hana", "ivo", "jo"]);
  expect(receiver.accepted().map(({ objectId }) => objectId)).toEqual(expect.arrayContaining([9, 10, 1]));
  expect(await sql`select from ratchet.duplicates where id / 1000000 = ${repeatId}`).toHaveLength(1);
  expect(await tablesHolding(context, "hana")).toEqual([]);
  expect(await miscounted(context)).toEqual([]);
});

test("what 0.1.0 inherited from default grants is taken back, and what users granted stays", async () => {
  const [web, analyst] = [newRoleName(), newRoleName()];
  const context = await openReleased(grantByDefault(web));
  await context.sql.unsafe(`
    create table mine ();
    create role ${analyst};
    grant select on all tables in schema public to ${analyst};
    alter default privileges in schema public grant select on tables to ${analyst}`);
  expect(await grantedTo(context, web)).toEqual(expect.arrayContaining(["hubspot_records", "may_email", "batches"]));

  await migrate(context.db, "db");

  expect(await grantedTo(context, web)).toEqual(["mine"]);
  expect(await grantedTo(context, analyst)).toEqual([
    "hubspot_associations",
    "hubspot_records",
    "mine",
    "target_emails",
  ]);
});

test("may_email is closed again where a restore by 0.1.0 had opened it to every role", async () => {
  const context = await openReleased();
  const role = newRoleName();
  await context.sql.unsafe(`create role ${role}; update pg_proc set proacl = null where proname = 'may_email'`);
  await runAs(context, role, MAY_EMAIL);
  await migrate(context.db, "db");
  await expect(runAs(context, role, MAY_EMAIL)).rejects.toThrow("permission denied");
});
