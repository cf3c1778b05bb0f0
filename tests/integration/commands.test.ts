import { cpSync, existsSync, readdirSync, readFileSync, rmSync, statSync, symlinkSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { expect, test } from "vitest";
import { ODD_REPLIES, startFakeHubSpot } from "@/cli/demo/fake-hubspot/server";
import { getConsent } from "@/lib/features/consent/get-consent";
import { version } from "@/package.json";
import { newFolder, newServer, ratchet } from "../support/command";
import { newContext, newDatabase } from "../support/database";
import { edit, feed, PORTAL, T0 } from "../support/notifications";
import { spawnRatchet } from "../support/server";
import { TEST_ENVIRONMENT } from "../support/settings";
import { freePort, isFree } from "../support/wait";

const failure = (text) => ({ code: 1, output: expect.stringContaining(text) });
const success = (text) => ({ code: 0, output: expect.stringContaining(text) });

test("--version, an unknown command, and a command in the wrong folder", async () => {
  const cwd = newFolder();
  expect(await ratchet(["--version"], {})).toEqual({ code: 0, output: `${version}\n` });
  expect(await ratchet(["stat"], {})).toEqual(failure("Did you mean start?"));
  expect(await ratchet(["backup", "a.dump"], {}, { cwd })).toEqual(failure("Start it first"));
  expect(readdirSync(cwd)).toEqual([]);
});

test("a command whose reader has left finishes quietly", async () => {
  const server = await newServer({ DATABASE_URL: await newDatabase() });
  const run = spawnRatchet(["send", resolve("samples/late-retry.json")], server.environment, { cwd: newFolder() });
  run.child.stdout.destroy();
  expect([await run.exited, run.output]).toEqual([0, ""]);
});

test("start and send read a .env and a batch saved on Windows, and the environment wins", async () => {
  const cwd = newFolder();
  const saveAsWindows = (name, text) => writeFileSync(join(cwd, name), `\uFEFF${text.replaceAll("\n", "\r\n")}`);
  saveAsWindows(".env", `HUBSPOT_CLIENT_SECRET="a$b" \nRATCHET_PUBLIC_URL=https://hooks.example.test/\nPORT=1\n`);
  saveAsWindows("batch.json", readFileSync("samples/late-retry.json", "utf8"));
  const server = await newServer({ DATABASE_URL: await newDatabase(), HUBSPOT_CLIENT_SECRET: undefined }, { cwd });
  const send = (...args) => ratchet(["send", ...args], server.environment, { cwd });
  expect(server.output).toContain("https://hooks.example.test/api/webhooks/hubspot");
  expect(existsSync(join(cwd, ".ratchet"))).toBe(false);

  const first = await send("batch.json");
  expect(first).toEqual(success("lifecyclestage = customer"));
  expect(first.output).toMatch(/1 +applied .*customer.*\n +2 +stale .*lead/);
  expect((await send("batch.json")).output).toMatch(/1 +duplicate[\s\S]*2 +duplicate/);

  expect(await send(resolve("samples/newsletter-opt-out.json"))).toEqual(success("hs_email_optout_44467216 = true"));
  await server.settle();
  expect(await server.api("/portals/12345678/consent/mira@example.test")).toMatchObject({ newsletterOptOut: true });

  writeFileSync(join(cwd, "mixed.json"), JSON.stringify([edit(1, "soon", "a", "b"), edit(1, T0, "a", "\u001b[2J")]));
  const unasked = await send("mixed.json");
  expect(unasked).toEqual(failure(`about portal ${PORTAL}, and this database holds portal 12345678`));
  expect(unasked.output).not.toContain("Stored");
  const mixed = await send("mixed.json", "--yes");
  expect(mixed).toEqual(failure("occurredAt"));
  expect(mixed.output).not.toContain("\u001b");

  writeFileSync(join(cwd, "cut.json"), "[{");
  expect(await send("cut.json")).toEqual(failure("cut.json is not valid JSON"));
  writeFileSync(join(cwd, "one.json"), JSON.stringify(edit(1, T0, "a", "b")));
  expect(await send("one.json")).toEqual(failure("one.json is neither a list nor an envelope"));
  writeFileSync(join(cwd, "wide.json"), "\uFEFF[]", "utf16le");
  expect(await send("wide.json")).toEqual(failure("wide.json is not UTF-8"));

  expect(await ratchet(["start"], server.environment, { cwd })).toEqual(failure("is in use"));
  await server.stop();
  expect(await send("batch.json")).toEqual(failure("Start Ratchet first"));
});

test("start, send and doctor work on a port that fetch refuses", async () => {
  const refused = [10080, 6665, 6666, 6668, 6669];
  const PORT = String(refused[(await Promise.all(refused.map(isFree))).indexOf(true)]);
  const origin = `http://127.0.0.1:${PORT}`;
  const server = await newServer({ DATABASE_URL: await newDatabase(), PORT, RATCHET_PUBLIC_URL: origin });
  await expect(fetch(origin)).rejects.toMatchObject({ cause: { message: "bad port" } });
  expect(await ratchet(["send", resolve("samples/late-retry.json")], server.environment)).toEqual(success("applied"));
  expect((await ratchet(["doctor"], server.environment)).output).toMatch(/ok +Server[\s\S]*warn +Public URL/);
});

/** The built product in a folder of its own, where it is both the package and the place of `.env`. */
function newClone() {
  const cwd = newFolder();
  cpSync("dist", join(cwd, "dist"), { recursive: true });
  for (const name of ["node_modules", "db", "package.json", ".next"]) symlinkSync(resolve(name), join(cwd, name));
  return { cwd, bin: join(cwd, "dist/ratchet.js") };
}

test("Next.js does not read a clone's .env again, which would cut a secret at its $", async () => {
  const clone = newClone();
  writeFileSync(join(clone.cwd, ".env"), "HUBSPOT_CLIENT_SECRET=one$two\n");
  const server = await newServer({ DATABASE_URL: await newDatabase(), HUBSPOT_CLIENT_SECRET: undefined }, clone);
  expect((await server.post([], { secret: "one$two" })).status).toBe(200);
});

test("a start that fails says why, even with a silent log", async () => {
  const { sql, settings } = await newContext();
  await sql`alter table ratchet.people rename to gone`;
  const given = { DATABASE_URL: settings.DATABASE_URL, PORT: String(await freePort()), RATCHET_LOG_LEVEL: "silent" };
  expect(await ratchet(["start"], { ...TEST_ENVIRONMENT, ...given })).toEqual(failure("42P01, ratchet.people"));

  const clone = newClone();
  rmSync(join(clone.cwd, ".next"));
  expect(await ratchet(["start"], { ...TEST_ENVIRONMENT, ...given }, clone)).toEqual(failure("production build"));
});

test("a database that is newer than the code, of another encoding, or missing is refused", async () => {
  const { sql, settings } = await newContext();
  await sql`insert into ratchet_meta.migrations select max(number) + 1 from ratchet_meta.migrations`;
  const PORT = String(await freePort());
  const start = (DATABASE_URL) => ratchet(["start"], { ...TEST_ENVIRONMENT, PORT, DATABASE_URL });

  expect(await start(settings.DATABASE_URL)).toEqual(failure("migrated by a newer Ratchet"));
  expect(await start(await newDatabase("template template0 encoding LATIN1 locale 'C'"))).toEqual(failure("LATIN1"));
  expect(await start(`${settings.DATABASE_URL}_gone`)).toEqual(failure("The database does not exist"));
});

test("a backup of an outside database restores into a private cluster and back, and overwrites nothing", async () => {
  const cwd = newFolder();
  const source = await newContext();
  await feed(source, [edit(1, T0, "lifecyclestage", "customer")]);
  const run = (args, DATABASE_URL) => ratchet(args, { ...TEST_ENVIRONMENT, DATABASE_URL }, { cwd });

  expect(await run(["backup", "one.dump"], source.settings.DATABASE_URL)).toEqual(success("Wrote one.dump"));
  expect(statSync(join(cwd, "one.dump")).mode & 0o777).toBe(0o600);
  expect(await run(["restore", "one.dump"], source.settings.DATABASE_URL)).toEqual(failure("overwrites nothing"));
  expect(await run(["restore", "one.dump"])).toEqual(success("Restored"));
  expect(await run(["backup", "one.dump"])).toEqual(failure("exists already"));
  expect(await run(["backup", "two.dump"])).toEqual(success("secrets.json"));
  const DATABASE_URL = await newDatabase("");
  expect(await run(["restore", "two.dump"], DATABASE_URL)).toEqual(success("Restored"));

  const copy = await newContext({ DATABASE_URL });
  await feed(copy, [edit(1, T0, "lifecyclestage", "customer"), edit(1, T0 - 1, "lifecyclestage", "lead")]);
  expect(await copy.sql`select value from ratchet.properties`).toEqual([{ value: "customer" }]);
  expect(await copy.sql`select from ratchet.duplicates`).toHaveLength(1);
});

test("opt-outs import records a list, and names the rows that it left out", async () => {
  const cwd = newFolder();
  const context = await newContext();
  const environment = { ...TEST_ENVIRONMENT, DATABASE_URL: context.settings.DATABASE_URL };
  const run = (...args) => ratchet(["opt-outs", "import", "list.csv", ...args], environment, { cwd });
  const mayEmail = async (emails, type) => (await getConsent(context, PORTAL, emails, type)).map((one) => one.mayEmail);
  const rows = Array.from({ length: 5001 }, (_, index) => `p${index}@example.test,Unsubscribed\n`).join("");
  writeFileSync(join(cwd, "list.csv"), `Email,Status\nbo@example.test,Bounced\n${rows}P0@example.test,\n`);

  expect(await run()).toEqual(failure("knows no portal"));
  await feed(context, [edit(1, T0, "a", "b")]);
  expect(await run("--portal", "7")).toEqual(failure("nothing of portal 7"));
  expect(await run("--email-type", "news")).toEqual(failure("--email-type must be the id"));
  const imported = await run("--email-type", "5");
  expect(imported).toEqual(success(`Opted 5,001 addresses out of email type 5, in portal ${PORTAL}.`));
  expect(imported.output).toContain("bounced or still subscribed: 1 row (line 2).");
  expect(await mayEmail(["p0@example.test", "p5000@example.test", "bo@example.test"], "5")).toEqual([
    false,
    false,
    true,
  ]);
  expect(await mayEmail(["p0@example.test"], "6")).toEqual([true]);

  await feed(context, [{ ...edit(1, T0, "a", "b"), portalId: 7 }]);
  writeFileSync(join(cwd, "list.csv"), "bo@example.test\nada@example\n");
  expect(await run()).toEqual(failure(`with --portal: 7, ${PORTAL}`));
  expect(await run("--portal", PORTAL)).toEqual(failure("no email address was found: 1 row (line 2)"));
  writeFileSync(join(cwd, "list.csv"), "bo@example.test\nbjörn@example.test\n", "latin1");
  expect(await run("--portal", PORTAL)).toEqual(failure("saved as CSV UTF-8: 1 row (line 2)"));
  expect(await mayEmail(["bo@example.test"], "6")).toEqual([false]);
});

test("user makes links, and lists people", async () => {
  const environment = { ...TEST_ENVIRONMENT, DATABASE_URL: await newDatabase() };
  const user = (...args) => ratchet(["user", ...args], environment);
  expect(await user("invite", " Ada@Example.test", "--role", "admin")).toEqual(success("http://127.0.0.1:3000/"));
  expect(await user("invite", "ada")).toEqual(failure("email"));
  expect((await user("list")).output).toMatch(/ada@example.test +admin +has an unused link/);

  const admin = { RATCHET_ADMIN_EMAIL: "root@example.test", RATCHET_ADMIN_PASSWORD: "a long enough password" };
  expect(await ratchet(["migrate"], { ...environment, ...admin })).toEqual(success("up to date"));
  expect(await user("reset", "root@example.test")).toEqual(success("/join/"));
  expect(await user("remove", "root@example.test")).toEqual(failure("last admin"));
});

test("doctor passes a sound server, and names each fault with its mend", async () => {
  const hubspot = await startFakeHubSpot();
  const PORT = String(await freePort());
  const server = await newServer({
    ...hubspot.environment,
    PORT,
    DATABASE_URL: await newDatabase(),
    RATCHET_PUBLIC_URL: `http://127.0.0.1:${PORT}`,
    RATCHET_ALLOW_PRIVATE_ENDPOINTS: "true",
  });
  const doctor = (more) => ratchet(["doctor"], { ...server.environment, ...more });
  try {
    const sound = await doctor();
    expect(sound).toEqual(success("contact.privacyDeletion"));
    expect(sound.output).toMatch(/ok +Secret[\s\S]*ok +Clock[\s\S]*ok +Token/);

    await server.post([], { secret: "another" });
    await server.api("/endpoints", { url: `${server.origin}/nowhere` });
    const date = new Date(Date.now() - 600_000).toUTCString();
    hubspot.intercept = (path, reply) => ({
      ...(path.includes("/crm/") ? ODD_REPLIES.missingScope : reply),
      headers: { date },
    });
    const { code, output } = await doctor({
      RATCHET_PUBLIC_URL: `http://127.0.0.1:${await freePort()}`,
      RATCHET_SECRET: "another".repeat(5),
    });
    expect(code).toBe(1);
    expect(output).toMatch(/FAIL +Clock .*ahead/);
    expect(output).toMatch(/FAIL +Public URL/);
    expect(output).toMatch(/FAIL +Secret .*no longer opens/);
    expect(output).toMatch(/FAIL +Token .*crm.objects.deals.read/);
    expect(output).toMatch(/Signatures .*HUBSPOT_CLIENT_SECRET/);

    expect(await doctor({ PORT: "0" })).toEqual(failure("PORT must be"));
  } finally {
    await hubspot.close();
  }
});
