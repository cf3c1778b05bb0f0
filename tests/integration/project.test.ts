import { execFileSync } from "node:child_process";
import { readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, inject, test } from "vitest";
import { tryProcessor } from "@/cli/testing";
import { newFolder, newServer, ratchet } from "../support/command";
import { newContext, newDatabase } from "../support/database";
import { newHubSpot } from "../support/hubspot";
import { edit, feed, T0 } from "../support/notifications";
import { anyEdit } from "../support/processors";
import { eventually } from "../support/wait";

function newProject(files = {}) {
  const cwd = newFolder();
  for (const [name, text] of Object.entries(files)) writeFileSync(join(cwd, name), text);
  return { cwd, read: (name) => readFileSync(join(cwd, name), "utf8") };
}

test("init, then start, in an empty folder: secrets stay out of git, and credentials are asked for until given", async () => {
  const { cwd } = newProject();
  const { code, output } = await ratchet(["init"], {}, { cwd });
  expect([code, output]).toEqual([0, expect.stringMatching(/private PostgreSQL.*RATCHET_DATABASE_URL/s)]);
  expect(statSync(join(cwd, ".env")).mode & 0o777).toBe(0o600);

  const { portal, environment } = await newHubSpot();
  const { HUBSPOT_API_URL, HUBSPOT_ACCESS_TOKEN: accessToken } = environment;
  const settings = { DATABASE_URL: await newDatabase(), HUBSPOT_API_URL, RATCHET_SECRET: undefined };
  const server = await newServer(settings, { cwd });
  expect(server.output).toContain("set HUBSPOT_ACCESS_TOKEN in .env");
  expect(JSON.stringify(await server.api("/processors"))).toContain("won-deals");
  const listed = execFileSync("sh", ["-c", "git init -q && git ls-files -o --exclude-standard"], {
    cwd,
    encoding: "utf8",
  });
  expect(listed).toBe(".gitignore\nprocessors/won-deals.test.ts\nprocessors/won-deals.ts\nratchet.config.ts\n");

  await server.call("PUT", `/api/v1/portals/${portal.id}/credentials`, { accessToken });
  expect((await newServer(settings, { cwd })).output).not.toContain("HUBSPOT_ACCESS_TOKEN");
});

test("with only a token in .env, init and start load the CRM into its tables", async () => {
  const { portal, environment } = await newHubSpot();
  portal.create("0-1", { email: "mira@example.test", lifecyclestage: "lead" });
  portal.create("0-2", { name: "Harbour Ltd" });
  portal.create("0-3", { dealname: "Harbour", dealstage: "open" });
  const { cwd, read } = newProject();
  await ratchet(["init"], {}, { cwd });
  writeFileSync(
    join(cwd, ".env"),
    read(".env").replace("HUBSPOT_ACCESS_TOKEN=", `$&${environment.HUBSPOT_ACCESS_TOKEN}`),
  );

  const {
    sql,
    settings: { DATABASE_URL },
  } = await newContext();
  const { HUBSPOT_API_URL } = environment;
  const server = await newServer({ DATABASE_URL, HUBSPOT_API_URL, HUBSPOT_CLIENT_SECRET: undefined }, { cwd });

  await eventually(() => server.output.includes("The tables are"), 60);
  expect(server.output).toContain("The tables are ready: hubspot.");
  expect(await sql`select email, dealname from hubspot.contacts, hubspot.deals`).toEqual([
    { email: "mira@example.test", dealname: "Harbour" },
  ]);
});

test("init in an app overwrites nothing, fits its tools, and names its database without the password", async () => {
  const own = {
    ".env": "DATABASE_URL=postgres://app:hunter2@127.0.0.1:9/shop\n",
    "package.json": '{ "type": "module", "devDependencies": { "vitest": "4" } }',
    "tsconfig.json": '{\n  "compilerOptions": { "module": "NodeNext" }\n}',
    "ratchet.config.ts": "export default {};",
  };
  const { cwd, read } = newProject({ ...own, ".gitignore": ".env\r\nbuild" });

  const { output } = await ratchet(["init"], {}, { cwd });
  expect(output).toContain("the database in DATABASE_URL, 127.0.0.1:9/shop");
  expect(output).not.toContain("hunter2");
  expect(read("processors/won-deals.test.ts")).toMatch(/from "vitest".*from ".\/won-deals.js"/s);

  const again = await ratchet(["init"], { RATCHET_DATABASE_URL: "private" }, { cwd });
  expect(again.output).toContain("private PostgreSQL");
  expect(again.output).not.toMatch(/wrote|added/);
  expect(Object.keys(own).map(read)).toEqual(Object.values(own));
  expect(read(".gitignore")).toBe(".env\r\nbuild\n.ratchet/\n.ratchet.*/\n");
});

test("start and doctor name the work of a processor that is gone, and a name that was taken", async () => {
  const context = await newContext({}, { processors: [anyEdit()] });
  await feed(context, [edit(1, T0, "city", "Porto"), edit(2, T0, "city", "Faro")]);
  await context.sql.unsafe(
    "drop view target_emails; create table target_emails (); delete from ratchet_meta.definitions",
  );

  const server = await newServer({ DATABASE_URL: context.settings.DATABASE_URL });
  const doctor = await ratchet(["doctor"], server.environment);
  for (const { output } of [server, doctor]) {
    expect(output).toContain('"any-edit" is gone, and left 2 unfinished runs.');
    expect(output).toContain("public.target_emails was taken, so Ratchet's is hubspot.target_emails.");
  }
});

test.each(["start", "migrate", "doctor"])("%s stops at a fault in the config", async (command) => {
  const { cwd } = newProject({ "ratchet.config.ts": "export default { procesors: [] };" });
  const { code, output } = await ratchet([command], { DATABASE_URL: "postgres://127.0.0.1:9/unused" }, { cwd });
  expect([code, output]).toEqual([1, expect.stringMatching(/ratchet\.config\.ts cannot be used.*"procesors"/s)]);
});

test("tryProcessor works on a given server, reports failures and unreadable items, and leaves nothing", async () => {
  const process = async ({ runs }) => {
    if (runs.some(({ notification }) => notification.objectId === "2")) throw new Error("No plan is mapped");
  };
  const change = { subscriptionType: "contact.propertyChange", propertyName: "city", propertyValue: "Porto" };
  let scratchUrl = "";

  const { outcomes, rows } = await tryProcessor(anyEdit({ process }), {
    serverUrl: `${inject("clusterUrl")}postgres`,
    objects: { contact: { properties: ["city"] } },
    query: "select id::int, city from hubspot.contacts where id = 1",
    setUp: (url) => (scratchUrl = url),
    notifications: [1, 2, "two"].map((objectId) => ({ ...change, objectId })),
  });

  expect(outcomes).toEqual(["done", "failed: No plan is mapped", expect.stringMatching(/^unreadable: objectId/)]);
  expect(rows).toEqual([{ id: 1, city: "Porto" }]);
  const { sql } = await newContext();
  const name = new URL(scratchUrl).pathname.slice(1);
  expect(await sql`select datname from pg_database where datname = ${name}`).toEqual([]);
});
