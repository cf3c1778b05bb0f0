import { execFile } from "node:child_process";
import { readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { promisify } from "node:util";
import { expect, onTestFinished, test } from "vitest";
import { privateClusterUrl } from "@/cli/cluster/private-cluster";
import { connect } from "@/db/client";
import { newFolder, newServer, ratchet } from "../support/command";
import { newDatabase } from "../support/database";
import { item, T0 } from "../support/notifications";
import { eventually } from "../support/wait";

const npm = (args, cwd) => promisify(execFile)("npm", [...args, "--ignore-scripts"], { cwd, maxBuffer: 2 ** 26 });

const examples = readFileSync("docs/processors.md", "utf8").matchAll(/^```ts\n(.*?)^```/gms);
const [PAID, CONFIG, PAID_TEST, STAGES] = [...examples].map(([, code]) => code);

/** Each expected error that does not come is itself an error. */
const MISTAKES = `import { defineConfig, defineProcessor } from "hubspot-ratchet";
// @ts-expect-error
defineConfig({ procesors: [] });
// @ts-expect-error
defineConfig({ objects: { deal: { properties: "all", histroy: [] } } });
defineProcessor({
  name: "a", description: "", subscriptions: [{ objectType: "deal", kind: "creation" }],
  async process({ tx, runs }) {
    // @ts-expect-error
    runs[0]?.notification.propertyValue;
    // @ts-expect-error
    await tx.exectue("");
  },
});`;

const BROKEN = `import { defineProcessor } from "hubspot-ratchet";
export const broken = defineProcessor({
  name: "broken", description: "", subscriptions: [{ objectType: "deal", kind: "creation" }],
  async process(): Promise<void> { throw new Error("No plan is mapped"); },
});`;

/** Fails with what the program printed. */
const runIn = (cwd, program, args) =>
  promisify(execFile)(program, args, { cwd, env: { PATH: process.env.PATH } }).catch(({ stdout, stderr }) => {
    throw new Error(stdout + stderr);
  });

test("the manual's processor has at most 15 lines", () => {
  expect(PAID.trim().split("\n").length).toBeLessThanOrEqual(15);
});

test("the tarball, installed elsewhere, runs the user's processors and serves the console", {
  timeout: 280_000,
}, async () => {
  const cwd = newFolder();
  const [{ filename, files }] = JSON.parse((await npm(["pack", "--json", `--pack-destination=${cwd}`])).stdout);
  // The Docker image is built without the tests, so not even the types may be made from one.
  const unwanted = /^(dist\/types\/)?tests\/|\.next\/cache|static\/.*\.map$|(^|\/)\.env$|^\.ratchet|secrets\.json/;
  expect(files.map(({ path }) => path).filter((path) => unwanted.test(path))).toEqual([]);
  expect(files.map(({ path }) => path).join()).toMatch(/\.next\/server\/chunks\/[^,]+\.map.*dist\/ratchet\.js\.map/);

  writeFileSync(join(cwd, "package.json"), "{}");
  await npm(["install", `./${filename}`, "--prefer-offline", "--no-audit", "--no-fund"], cwd);
  const installed = join(cwd, "node_modules/hubspot-ratchet");
  const snapshot = () =>
    readdirSync(installed, { recursive: true }).map((path) => [path, statSync(join(installed, path)).mtimeMs]);
  const options = { cwd, bin: join(cwd, "node_modules/.bin/ratchet") };
  const write = (path, text) => writeFileSync(join(cwd, path), text);
  const packageBefore = snapshot();

  expect(await ratchet(["init"], {}, options)).toMatchObject({ code: 0 });
  write("processors/paid.ts", PAID);
  write("processors/paid.test.ts", PAID_TEST);
  write("processors/stages.ts", STAGES.replace("  name:", "  exclusive: false,\n$&"));
  write("processors/broken.ts", BROKEN);
  write("mistakes.ts", MISTAKES);
  const compilerOptions = { strict: true, noEmit: true, skipLibCheck: true, module: "nodenext", types: ["node"] };
  write(
    "tsconfig.json",
    JSON.stringify({ compilerOptions: { ...compilerOptions, typeRoots: [resolve("node_modules/@types")] } }),
  );
  await Promise.all([
    runIn(cwd, resolve("node_modules/.bin/tsc"), []),
    ...["won-deals", "paid"].map((name) => runIn(cwd, "npx", ["--no", "jiti", `processors/${name}.test.ts`])),
  ]);

  const imports = 'import { stages } from "./processors/stages";\nimport { broken } from "./processors/broken";\n';
  write("ratchet.config.ts", imports + CONFIG.replace("[paid]", "[paid, stages, broken]"));
  const appUrl = await newDatabase("");
  write(".env", `DATABASE_URL=${appUrl}\nRATCHET_DATABASE_URL=private\n`);
  const folderBefore = readdirSync(cwd);
  const generated = { RATCHET_SECRET: undefined, HUBSPOT_CLIENT_SECRET: undefined };
  const server = await newServer({ ...generated, RATCHET_LOG_LEVEL: "warn" }, options);
  const sent = await ratchet(["send", join(installed, "samples/late-retry.json")], server.environment, options);
  expect(sent).toEqual({ code: 0, output: expect.stringContaining("lifecyclestage = customer") });

  const page = await fetch(server.output.match(/first admin.*\s+(http\S+)/)[1]);
  const html = await page.text();
  expect([page.status, html]).toEqual([200, expect.stringContaining('type="password"')]);
  expect((await fetch(server.origin + html.match(/\/_next\/static\/[^"]+\.css/)[0])).status).toBe(200);
  expect((await server.api("/openapi.json")).paths).toHaveProperty(["/api/v1/backlog"]);

  const sql = connect(privateClusterUrl(join(cwd, ".ratchet")), { connections: 1, timeoutSeconds: 10 }).$client;
  const app = connect(appUrl, { connections: 1, timeoutSeconds: 10 }).$client;
  onTestFinished(() => Promise.all([sql.end(), app.end()]));
  await sql`create table accounts as select 7 as deal_id, null::timestamptz as paid_at`;
  await app`create table orders as select 7 as deal_id, null::text as stage, null::timestamptz as stage_at`;
  const won = item("deal.propertyChange", 7, T0, { propertyName: "dealstage", propertyValue: "closedwon" });
  const { HUBSPOT_CLIENT_SECRET: secret } = JSON.parse(readFileSync(join(cwd, ".ratchet/secrets.json"), "utf8"));
  await server.post([won, item("deal.creation", 8, T0)], { secret });
  await eventually(
    async () => (await sql`select from public.accounts where paid_at = ${new Date(T0).toISOString()}`).length,
  );
  await eventually(async () => (await app`select from orders where stage = 'closedwon'`).length);
  await eventually(() => server.output.includes('"frames":["processors/broken.ts:4:42"'));
  const { attempts } = await eventually(
    async () => (await sql`select attempts from ratchet.runs where failures > 0 and processor = 'broken'`)[0],
  );
  expect(attempts[0].error.frames[0]).toBe("processors/broken.ts:4:42");

  await sql`alter table ratchet.alerts rename to gone`;
  await server.api("/alerts").catch(() => {});
  await eventually(() =>
    /"frames":\[.*"hubspot-ratchet\/lib\/features\/alerts\/list-alerts\.ts:\d+/.test(server.output),
  );

  expect(await server.stop()).toBe(0);
  expect(snapshot()).toEqual(packageBefore);
  expect(readdirSync(cwd)).toEqual([".ratchet", ...folderBefore].sort());
});
