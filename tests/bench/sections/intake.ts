import { edit, PORTAL, T0 } from "../../support/notifications";
import { checkCount, checkValues } from "../final-state";
import { get, idle, percentile, post, send, timed } from "../load";
import { count, duration, megabytes, percent, perSecond, report } from "../report";
import { associations, bulkEdit, contactImport, fiftyPortals, merges, oneHotRecord } from "../traffic";

const ROUNDS = 5;
const median = (values) => percentile(values, 0.5);
const nothingToWaitFor = () => {};

/** Ratchet beside its two baselines. Rounds alternate between the servers, so that noise falls on all alike. */
export async function importing(rig) {
  const fresh = (total, perBatch) => contactImport({ total, perBatch, firstId: rig.freshIds() });
  const { usual, workers } = await quickestUsualHandler(rig, fresh);
  const [ratchet, ceiling] = [await rig.ratchet(), await rig.ceiling()];
  const cold = await send(ratchet, fresh(50_000));
  await send(ceiling, fresh(50_000), nothingToWaitFor);
  await idle(ratchet);

  const rounds = [];
  for (let round = 0; round < ROUNDS; round++) {
    const traffic = fresh(50_000);
    const ours = await send(ratchet, traffic);
    await idle(ratchet);
    rounds.push({
      ...ours,
      usual: (await send(usual, traffic)).rate,
      ceiling: (await send(ceiling, traffic, nothingToWaitFor)).rate,
    });
    await checkValues(ratchet, traffic.items);
    await checkValues(usual, traffic.items, "contact_values");
  }
  await usual.stop();
  const [rate, usualRate, ceilingRate] = ["rate", "usual", "ceiling"].map((name) =>
    median(rounds.map((round) => round[name])),
  );
  const p99s = rounds.map(({ answers }) => percentile(answers, 0.99));
  report(`Import of 50,000: the usual handler, ${workers} workers`, perSecond(usualRate));
  report("Import of 50,000: the ceiling", perSecond(ceilingRate));
  report(
    "Import of 50,000: Ratchet",
    `${perSecond(rate)}, ${(rate / usualRate).toFixed(1)}x the usual handler, ${percent(rate / ceilingRate)} of the ceiling`,
    "4x; fails under 3.5x",
    rate >= 3.5 * usualRate,
  );
  report("The same, just after a start", perSecond(cold.rate));
  report(
    "Answering HubSpot meanwhile, p99 of each run",
    p99s.map(duration).join("; "),
    "100 ms",
    Math.max(...p99s) <= 100,
  );

  const singles = [];
  for (let round = 0; round < 3; round++) {
    const traffic = fresh(4000, 1);
    const { rate } = await send(ratchet, traffic);
    await idle(ratchet);
    singles.push([rate, (await send(ceiling, traffic, nothingToWaitFor)).rate]);
    await checkValues(ratchet, traffic.items);
  }
  const [single, singleCeiling] = [0, 1].map((side) => median(singles.map((pair) => pair[side])));
  const share = single / singleCeiling;
  report("Batches of one", `${perSecond(single)}, ${percent(share)} of the ceiling`, "70%", share >= 0.7);
}

export async function quickestUsualHandler(rig, fresh) {
  const tried = [];
  for (const workers of [2, 4, 8, 16]) {
    const usual = await rig.usualHandler(workers);
    await send(usual, fresh(5000));
    tried.push({ workers, rate: (await send(usual, fresh(20_000))).rate });
    await usual.stop();
  }
  const [{ workers }] = tried.sort((a, b) => b.rate - a.rate);
  const usual = await rig.usualHandler(workers);
  await send(usual, fresh(10_000));
  return { usual, workers };
}

/** The median rate of plain imports of 50,000, once the server is warm. */
export async function warmRate(rig, ratchet) {
  const rates = [];
  for (let round = 0; round < 4; round++) {
    rates.push((await send(ratchet, contactImport({ total: 50_000, firstId: rig.freshIds() }))).rate);
  }
  return median(rates.slice(1));
}

export async function shapes(rig) {
  const ratchet = await rig.ratchet();
  const { sql } = ratchet;
  const warm = await warmRate(rig, ratchet);
  const make = (shape) => shape({ total: 50_000, firstId: rig.freshIds() });
  const judge = (name, rate, least) =>
    report(name, `${perSecond(rate)}, ${percent(rate / warm)} of the import`, percent(least), rate >= least * warm);
  async function compare(name, traffic, least) {
    const { rate } = await send(ratchet, traffic);
    await checkValues(ratchet, traffic.items);
    judge(name, rate, least);
  }

  const firstId = rig.freshIds();
  await compare("Import of 500,000", contactImport({ total: 500_000, firstId }), 0.8);
  report(
    "The server's peak memory by then",
    megabytes(ratchet.peakMegabytes()),
    "400 MB",
    ratchet.peakMegabytes() < 400,
  );
  const [disk] = await sql`
    select sum(pg_total_relation_size(oid)) / (select count(*) from ratchet.notifications) as bytes
    from pg_class where relnamespace = 'ratchet'::regnamespace and relkind = 'r'`;
  report("Disk: raw body, log, mirror and indexes", `${count(disk.bytes)} bytes a notification`);

  const { rate } = await send(ratchet, bulkEdit({ total: 50_000, firstId }));
  await checkCount(sql`select count(*) from ratchet.properties where value = 'customer'`, 50_000);
  judge("A bulk edit of those contacts", rate, 0.5);
  await compare("One hot record", make(oneHotRecord), 0.5);
  const repeated = make(fiftyPortals);
  await compare("50 portals", repeated, 0.5);
  const [logged] = await sql`select count(*)::int from ratchet.notifications`;
  await compare("All duplicates", repeated, 0.5);
  await checkCount(sql`select count(*) from ratchet.notifications`, logged.count);
  await compare("Associations", make(associations), 0.5);
  await checkCount(sql`select count(*) from hubspot_associations`, 50_000);
  await compare("Merges", make(merges), 0.5);
  await checkCount(sql`select count(*) from ratchet.record_states where status = 'merged'`, 50_000);

  await idle(ratchet);
  await editToMirror(ratchet, rig.freshIds(), (done) => done < 50);
  const p99 = percentile(await editToMirror(ratchet, rig.freshIds(), (done) => done < 300), 0.99);
  report("One edit on an idle server, from request to mirror, p99", duration(p99), "50 ms", p99 < 50);
}

/** Sends one edit after another while `goOn`, and gives the time until the API shows each, or `shows` says that it is there. */
export async function editToMirror(ratchet, id, goOn, shows) {
  const times = [];
  while (await goOn(times.length)) {
    const value = `edit ${times.length}`;
    const isShown = () =>
      shows?.(id, value) ??
      get(ratchet, `/api/v1/portals/${PORTAL}/records/0-1/${id}`).then(
        (text) => text.includes(`"${value}"`),
        () => false,
      );
    times.push(
      await timed(async () => {
        await post(ratchet, JSON.stringify([edit(id, T0 + times.length, "note", value)]));
        for (let tries = 0; !(await isShown()); tries++)
          if (tries > 20_000) throw new Error("An edit never reached the mirror");
      }),
    );
    await new Promise((resolve) => setTimeout(resolve, 20));
  }
  return times;
}
