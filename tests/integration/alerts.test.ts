import { expect, test } from "vitest";
import { endEpisode, raiseEpisode } from "@/lib/features/alerts/episodes";
import { listAlerts, listOpenAlerts } from "@/lib/features/alerts/list-alerts";
import { recordFailure, recordSuccess } from "@/lib/features/alerts/streaks";
import { newContext } from "../support/database";

const streak = { of: "processor", id: "scoring" };

async function raised(context) {
  const { items } = await listAlerts(context, { limit: 100 });
  return items.reverse().map(({ kind, failures }) => `${kind.split("-")[1]} ${failures}`);
}

test("a streak alerts at 1, 5 and 20 and on recovery, once each, however many servers count it", async () => {
  const context = await newContext();
  await Promise.all(Array.from({ length: 30 }, () => recordFailure(context, streak)));
  expect(await listOpenAlerts(context)).toMatchObject([{ title: "Processor scoring has failed 20 times in a row" }]);
  await Promise.all([recordSuccess(context, streak), recordSuccess(context, streak)]);
  expect(await raised(context)).toEqual(["failing 1", "failing 5", "failing 20", "recovered 30"]);
  expect(await listOpenAlerts(context)).toEqual([]);
});

test("flapping makes no flood, and hides no outage", async () => {
  const context = await newContext();
  for (let flap = 0; flap < 15; flap++) {
    await recordFailure(context, streak);
    await recordSuccess(context, streak);
  }
  expect(await raised(context)).toEqual(["failing 1", "recovered 1", "failing 1", "recovered 1"]);

  await recordFailure(context, streak);
  await context.sql`update ratchet.alerts set created_at = created_at - interval '7 hours'`;
  for (let failure = 2; failure <= 5; failure++) await recordFailure(context, streak);
  expect((await raised(context)).slice(4)).toEqual(["failing 1", "failing 5"]);
});

test("an episode alerts once, and again only after it has ended", async () => {
  const context = await newContext();
  const notice = { kind: "drift", subject: "1", title: "Drift", advice: "Look.", path: "/syncs" };
  await Promise.all([raiseEpisode(context, notice), raiseEpisode(context, notice)]);
  await endEpisode(context, "drift", "1");
  await raiseEpisode(context, notice);
  expect((await listAlerts(context, { limit: 9 })).items.map(({ open }) => open)).toEqual([true, false]);
});
