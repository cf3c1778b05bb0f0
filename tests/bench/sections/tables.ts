import assert from "node:assert/strict";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { FakePortal } from "@/cli/demo/fake-hubspot/portal";
import { startFakeHubSpot } from "@/cli/demo/fake-hubspot/server";
import { edit, PORTAL, T0 } from "../../support/notifications";
import { eventually } from "../../support/wait";
import { checkCount } from "../final-state";
import { drained, idle, percentile, send, timed, until } from "../load";
import { count, duration, megabytes, percent, perSecond, report } from "../report";
import { contactImport, traffic } from "../traffic";
import { editToMirror, quickestUsualHandler } from "./intake";

const SIZES = { imported: 50_000, rounds: 5, edits: 300, contacts: 1_000_000, wide: 10_000 };
const IMPORTED = ["email", "firstname", "lastname", "lifecyclestage"];
const numbered = (length) => Array.from({ length }, (_, n) => `a_property_of_ours_${n}`);

export async function tables(rig, sizes = SIZES) {
  for (const part of [importing, lookingUp, disk]) await part(rig, sizes).finally(rig.takeDown);
}

export async function withObjects(rig, objects, settings) {
  const folder = mkdtempSync(join(tmpdir(), "ratchet-bench-"));
  rig.defer(() => rmSync(folder, { recursive: true }));
  const RATCHET_CONFIG = join(folder, "ratchet.config.ts");
  writeFileSync(RATCHET_CONFIG, `export default ${JSON.stringify({ objects })};`);
  const ratchet = await rig.ratchet({ ...settings, RATCHET_CONFIG });
  await drained(ratchet);
  return ratchet;
}

/** Rounds alternate between the servers, so that noise falls on all alike. The first only warms them. */
async function importing(rig, { imported, rounds, edits }) {
  const fresh = (total) => contactImport({ total: Math.min(total, imported), firstId: rig.freshIds() });
  const servers = {
    usual: (await quickestUsualHandler(rig, fresh)).usual,
    plain: await rig.ratchet(),
    narrow: await withObjects(rig, { contact: { properties: [...IMPORTED, "note"] } }),
    wide: await withObjects(rig, { contact: { properties: [...IMPORTED, "note", ...numbered(395)] } }),
  };
  const rates = { usual: [], plain: [], narrow: [], wide: [] };
  const emails = new Set();
  for (let round = 0; round <= rounds; round++) {
    const sent = fresh(imported);
    for (const [name, server] of Object.entries(servers)) {
      rates[name].push((await send(server, sent)).rate);
      if (server !== servers.usual) await idle(server);
    }
    for (const { propertyName, propertyValue } of sent.items) if (propertyName === "email") emails.add(propertyValue);
    for (const { sql } of [servers.narrow, servers.wide]) {
      await checkCount(sql`select count(email) from hubspot.contacts`, emails.size);
    }
  }
  const [usual, plain, narrow, wide] = Object.values(rates).map((each) => percentile(each.slice(1), 0.5));
  const work = `Import of ${count(imported)}, until a table of`;
  report(
    `${work} contacts is current`,
    `${perSecond(narrow)}, ${(narrow / usual).toFixed(1)}x the usual handler`,
    "3x",
    narrow >= 3 * usual,
  );
  report(
    `${work} 400 columns is current`,
    `${perSecond(wide)}, ${percent(wide / plain)} of the rate with no config`,
    "75%",
    wide >= 0.75 * plain,
  );

  const { sql } = servers.wide;
  const inTable = async (id, value) =>
    (await sql`select from hubspot.contacts where id = ${id} and note = ${value}`).length > 0;
  const p99 = percentile(await editToMirror(servers.wide, rig.freshIds(), (done) => done < edits, inTable), 0.99);
  report("One edit, from request to a table of 400 columns, p99", duration(p99), "100 ms", p99 <= 100);
}

async function lookingUp(rig, { contacts }) {
  const ratchet = await withObjects(rig, { contact: { properties: ["email", "account"], indexes: ["account"] } });
  const { sql } = ratchet;
  const edits = (id) => [edit(id, T0, "email", `C${id}@example.test`), edit(id, T0, "account", `a${id}`)];
  for (let firstId = 1; firstId <= contacts; firstId += contacts / 20) {
    await send(ratchet, traffic({ total: contacts / 10, firstId }, edits));
  }
  await sql`vacuum analyze`;
  const conditions = {
    email: (id) => sql`email = ${`C${id}@example.test`}`,
    "lower(email)": (id) => sql`lower(email) = ${`c${id}@example.test`}`,
    "an indexed property": (id) => sql`account = ${`a${id}`}`,
  };
  for (const [name, condition] of Object.entries(conditions)) {
    const times = [];
    for (let id = 1; id <= contacts; id += contacts / 500) {
      const lookUp = async () => {
        const [found] = await sql`select * from hubspot.contacts where ${condition(id)}`;
        assert.equal(found.id, String(id));
      };
      times.push(await timed(lookUp));
    }
    const ms = percentile(times, 0.95);
    report(`SQL look-up by ${name} among ${count(contacts)}, p95`, `${ms.toFixed(2)} ms`, "1 ms", ms <= 1);
  }
}

async function disk(rig, { wide }) {
  const names = numbered(400);
  const portal = new FakePortal(Number(PORTAL));
  portal.now = () => Date.UTC(2026, 0, 1);
  portal.define("0-3", names);
  for (let id = 1; id <= wide; id++) {
    portal.create("0-3", wideValues(names, id), id);
    portal.outbox.take();
  }
  const hubspot = await startFakeHubSpot(portal, 1_000_000);
  rig.defer(hubspot.close);
  const ratchet = await withObjects(rig, { deal: { properties: "all" } }, hubspot.environment);
  const { sql } = ratchet;
  const filled = sql`select count(coalesce(${sql(names.slice(0, 4))})) from hubspot.deals`;
  await until(async () => (await sql`select count(*)::int from hubspot.deals`)[0].count === wide);
  await drained(ratchet);
  await checkCount(filled, wide);

  const [{ bytes }] = await sql`
    select sum(pg_total_relation_size(oid)) / ${wide} as bytes from pg_class
    where relnamespace in ('ratchet'::regnamespace, 'hubspot'::regnamespace) and relkind = 'r'`;
  report("Disk: a backfilled record of 100 values, its table included", `${count(bytes)} bytes`, "8 kB", bytes <= 8000);
}

/** The values are made up as each reply is sent, so that the fake need not hold ten million of them. */
export async function wideBackfill(rig) {
  const total = 100_000;
  const names = numbered(400);
  const portal = new FakePortal(Number(PORTAL));
  portal.now = () => Date.UTC(2026, 0, 1);
  portal.define("0-3", names);
  for (let id = 1; id <= total; id++) portal.create("0-3", {}, id);
  portal.outbox.take();
  const hubspot = await startFakeHubSpot(portal, 1_000_000);
  rig.defer(hubspot.close);
  hubspot.intercept = (path, { body }) => {
    if (!path.endsWith("0-3/batch/read")) return;
    for (const { id, properties } of body.results) Object.assign(properties, wideValues(names, Number(id)));
  };

  const startedAt = performance.now();
  const ratchet = await withObjects(rig, { deal: { properties: "all" } }, hubspot.environment);
  await eventually(() => ratchet.output.includes("The tables are"), 900);
  const ms = performance.now() - startedAt;
  await checkCount(ratchet.sql`select count(coalesce(${ratchet.sql(names.slice(0, 4))})) from hubspot.deals`, total);

  const [rate, peak] = [(total / ms) * 1000, ratchet.peakMegabytes()];
  const work = `Backfill of ${count(total)} records with 100 values of 400 properties, into their table, unthrottled`;
  report(work, `${perSecond(rate)}, ${megabytes(peak)}`, "600/s, 400 MB", rate >= 600 && peak <= 400);
}

function wideValues(names, id) {
  const value = (n) => (Math.imul(id * 400 + n, 2_654_435_761) >>> 0).toString(36).repeat(1 + (n % 3));
  return Object.fromEntries(names.flatMap((name, n) => ((id + n) % 4 ? [] : [[name, value(n)]])));
}
