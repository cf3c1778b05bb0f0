import { copyFileSync, mkdirSync, readdirSync, renameSync, statSync, truncateSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { migrate } from "@/db/migrate";
import { findReaderRole, grantReader } from "@/lib/features/tables/reader-role";
import { newFolder, newServer, ratchet } from "../support/command";
import { newContext, newDatabase } from "../support/database";
import { edit, feed, item, PORTAL, T0 } from "../support/notifications";
import { grantByDefault, grantedTo, newRoleName, runAs } from "../support/roles";
import { TEST_ENVIRONMENT } from "../support/settings";
import { feedTables } from "../support/tables";
import { tablesHolding } from "../support/traces";

const MAY_EMAIL = `select may_email(${PORTAL}, 'ada@example.test')`;
const emptyDatabase = async () => newContext({ DATABASE_URL: await newDatabase("") });
const commandsIn =
  (cwd, more) =>
  (command, { settings: { DATABASE_URL } }) =>
    ratchet([command, "a.dump"], { ...TEST_ENVIRONMENT, ...more, DATABASE_URL }, { cwd });

test("a restore keeps users' grants, names those that it cannot, and adds none", async () => {
  const run = commandsIn(newFolder());
  const [source, target] = [await newContext(), await emptyDatabase()];
  const [mailer, gone, web] = [newRoleName(), newRoleName(), newRoleName()];
  await feed(source, [edit(1, T0, "email", "ada@example.test")]);
  await source.sql.unsafe(`
    create role ${mailer}; create role ${gone}; create table "o'mine" ();
    grant select on target_emails, "o'mine" to ${mailer}, ${gone};
    grant execute on function may_email(bigint, text, text) to ${mailer}`);
  await run("backup", source);
  await source.sql.unsafe(`drop owned by ${gone}; drop role ${gone}`);
  await target.sql.unsafe(`${grantByDefault(web)}; create table older ()`);

  const { code, output } = await run("restore", target);

  expect(code, output).toBe(0);
  expect(output).toContain(`(role "${gone}" does not exist): GRANT SELECT ON TABLE public.target_emails TO ${gone};`);
  expect(output).toContain("Repeat those erasures.");
  expect(await grantedTo(target, mailer)).toEqual(["may_email", "o'mine", "target_emails"]);
  expect(await grantedTo(target, web)).toEqual(["older"]);
  expect(await runAs(target, mailer, MAY_EMAIL)).toEqual([{ may_email: true }]);
  await expect(runAs(target, web, MAY_EMAIL)).rejects.toThrow("permission denied");
  const [{ may }] = await target.sql`select has_function_privilege(${web}, 'hubspot.write'::regproc, 'execute') as may`;
  expect(may).toBe(false);
});

test("a backup that is cut short restores nothing", async () => {
  const cwd = newFolder();
  const run = commandsIn(cwd);
  const target = await emptyDatabase();
  await run("backup", await newContext());
  truncateSync(join(cwd, "a.dump"), statSync(join(cwd, "a.dump")).size - 200);
  expect(await run("restore", target)).toEqual({ code: 1, output: expect.stringContaining("pg_restore failed") });
  expect(await target.sql`select from pg_namespace where nspname = 'ratchet'`).toHaveLength(0);
});

test("whoever was erased after a backup stays erased, by the list in the old data folder", async () => {
  const cwd = newFolder();
  // With one secret left to generate, there is a data folder.
  const settings = { HUBSPOT_CLIENT_SECRET: undefined, RATCHET_DATA_DIR: "data" };
  const run = commandsIn(cwd, settings);
  const serve = ({ settings: { DATABASE_URL } }) => newServer({ ...settings, DATABASE_URL }, { cwd });
  const statuses = async ({ sql }) =>
    (await sql`select status from hubspot_records order by object_id`.values()).flat();
  const source = await newContext();
  await feed(
    source,
    [1, 2, 3].map((id) => edit(id, T0, "lastname", id === 3 ? "Stays" : "Quillon")),
  );
  await run("backup", source);
  await feed(source, [item("contact.privacyDeletion", 1, T0)]);
  const server = await serve(source);
  await server.api("/erasures", { portalId: PORTAL, contactId: "2", confirm: true });
  await server.settle();
  await server.kill();

  renameSync(join(cwd, "data"), join(cwd, "data.old"));
  const near = await emptyDatabase();
  expect((await run("restore", near)).output).toMatch(/data\.old.erased-\w+\.txt: 2\. They stay erased/);
  expect(await statuses(near)).toEqual(["erased", "erased", "active"]);

  // On another machine the list is not at hand, until the user does as they are told.
  const [list] = readdirSync(join(cwd, "data")).filter((name) => name.startsWith("erased-"));
  mkdirSync(join(cwd, "away"));
  for (const name of ["data", "data.old"]) renameSync(join(cwd, name), join(cwd, "away", name));
  const far = await emptyDatabase();
  expect((await run("restore", far)).output).toMatch(new RegExp(`is back: there is no ${list} .* Copy that file`));
  copyFileSync(join(cwd, "away/data", list), join(cwd, "data", list));
  await (await serve(far)).settle();
  expect(await statuses(far)).toEqual(["erased", "erased", "active"]);
  expect(await tablesHolding(far, "quillon")).toEqual([]);

  const unrelated = await emptyDatabase();
  await migrate(unrelated.db, "db");
  await feed(unrelated, [edit(1, T0, "lastname", "Another")]);
  await serve(unrelated);
  expect(await statuses(unrelated)).toEqual(["active"]);
});

test("the typed tables go on after a restore, and their role is made again where it is missing", async () => {
  const run = commandsIn(newFolder());
  const config = { objects: { contact: { properties: ["email"] } } };
  const source = await newContext({}, config);
  const target = await newContext({ DATABASE_URL: await newDatabase("") }, config);
  await feedTables(source, [edit(1, T0, "email", "ada@example.test")]);
  await run("backup", source);
  const { name: gone } = await findReaderRole(source.db);
  await source.sql.unsafe(`drop owned by ${gone}; drop role ${gone}`);

  const { code, output } = await run("restore", target);
  expect(code, output).toBe(0);
  expect(output).not.toContain(gone);
  await feedTables(target, [edit(2, T0, "email", "ben@example.test")]);
  await grantReader(target);

  const { name } = await findReaderRole(target.db);
  expect(await runAs(target, name, "select id from hubspot.contacts order by id")).toEqual([{ id: "1" }, { id: "2" }]);
});
