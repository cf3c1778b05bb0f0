import { parse } from "csv-parse/sync";
import { expect, test } from "vitest";
import { getLabels } from "@/lib/features/definitions/labels";
import { exportLog } from "@/lib/features/records/export-log";
import { listOptions, optionsQuery } from "@/lib/features/records/list-options";
import { listRecords } from "@/lib/features/records/list-records";
import { readCondition } from "@/lib/features/records/read-condition";
import { listNotifications, notificationsQuery } from "@/lib/store/list-notifications";
import { newContext } from "../support/database";
import { newHubSpot } from "../support/hubspot";
import { drain, edit, edits, feed, item, PORTAL, T0 } from "../support/notifications";

const [CONTACT, DEAL, CAR] = ["0-1", "0-3", "2-4417"];
const choice = (label, options, more) => ({ label, type: "enumeration", options, ...more });

const PROPERTIES = {
  dealstage: choice("Deal stage"),
  pipeline: choice("Pipeline"),
  reviewer: choice("Reviewer", undefined, { referencedObjectType: "OWNER" }),
  hubspot_team_id: choice("Team"),
  channels: choice("Channels", { phone: "By phone", post: "=By post" }, { fieldType: "checkbox" }),
  closedate: { label: "Close date", type: "datetime" },
  renewal: { label: "Renewal", type: "date" },
  signed: { label: "Signed", type: "bool" },
  memo: { label: "Memo" },
  seats: { label: "Seats", type: "number" },
};

async function setUp() {
  const fake = await newHubSpot();
  const objects = { deal: { properties: "all", links: [CAR] }, [CAR]: { properties: "all" } };
  const context = await newContext(fake.environment, { objects });
  const { portal } = fake;
  portal.define(DEAL, Object.keys(PROPERTIES));
  for (const [name, traits] of Object.entries(PROPERTIES)) portal.traits.set(name, traits);
  portal.define(CAR, ["plate"]);
  portal.customTypes.set(CAR, { name: "cars", singular: "Car", plural: "Cars", namedBy: "plate" });
  portal.labels.set(7, { types: [DEAL, CAR], label: "Trade-in" });
  portal.owners.push({ id: "5", userId: 9005, email: "noor@example.test", firstName: "Noor", lastName: "" });
  portal.emailTypes.push({ id: "12", name: "Offers" });
  const stages = [
    { id: "shown", label: "Presentation scheduled" },
    { id: "won", label: "Closed won" },
  ];
  portal.pipelines.set(DEAL, [{ id: "default", label: "Sales", stages }]);
  await drain(context, "definitions");
  return context;
}

async function inWords(context, propertyName, propertyValue, portalId = PORTAL) {
  const mention = { portalId, objectType: DEAL, propertyName, propertyValue };
  const labels = await getLabels(context, [mention], "America/New_York");
  return `${labels.property(mention)}: ${labels.value(mention, propertyValue)}`;
}

test("each kind of value reads as HubSpot shows it, and what has no label stays as it is", async () => {
  const context = await setUp();
  for (const [name, value, words] of [
    ["dealstage", "shown", "Deal stage: Presentation scheduled"],
    ["dealstage", "removed", "Deal stage: removed"],
    ["pipeline", "default", "Pipeline: Sales"],
    ["reviewer", "5", "Reviewer: Noor"],
    ["hubspot_team_id", "5", "Team: 5"],
    ["channels", "phone;fax;post", "Channels: By phone, fax, =By post"],
    ["closedate", "1790000000000", "Close date: 21 Sept 2026, 10:13 GMT-4"],
    ["closedate", "2026-09-21T14:13:20Z", "Close date: 21 Sept 2026, 10:13 GMT-4"],
    ["closedate", "soon", "Close date: soon"],
    ["renewal", String(Date.UTC(2026, 2, 1)), "Renewal: 1 Mar 2026"],
    ["renewal", "2026-03-01", "Renewal: 1 Mar 2026"],
    ["signed", "true", "Signed: Yes"],
    ["memo", "won;5;", "Memo: won;5;"],
  ]) {
    expect(await inWords(context, name, value)).toBe(words);
  }
});

test("a portal with no token borrows no labels, but HubSpot's own times still read as dates", async () => {
  const context = await setUp();
  expect(await inWords(context, "dealstage", "shown", "7")).toBe("dealstage: shown");
  expect(await inWords(context, "closedate", "1790000000000", "7")).toBe("closedate: 21 Sept 2026, 10:13 GMT-4");
  expect(await inWords(context, "amount", "1790000000000", "7")).toBe("amount: 1790000000000");
});

test("a form is offered the options of the portal, type and property that it has chosen", async () => {
  const context = await setUp();
  await feed(context, [edit(1, T0, "nickname", "Mo")]);
  const offered = async (query, only) =>
    (await listOptions(context, optionsQuery.parse(query), only)).map(({ value, label }) => `${value} ${label}`);

  expect(await offered({ of: "types" }, [CAR, CONTACT])).toEqual(["0-1 Contact", "2-4417 Car"]);
  expect(await offered({ of: "properties", objectType: "Deals,nonsense" })).toContain("dealstage Deal stage");
  expect(await offered({ of: "properties", objectType: CAR })).not.toContain("dealstage Deal stage");
  expect(await offered({ of: "properties", portalId: "7" })).toEqual([]);
  expect(await offered({ of: "seen-properties" })).toEqual(["nickname nickname"]);
  const values = (propertyName) => offered({ of: "values", objectType: DEAL, propertyName });
  expect(await values("dealstage")).toEqual(["shown Presentation scheduled", "won Closed won"]);
  expect(await values("channels")).toEqual(["phone By phone", "post =By post"]);
  expect(await values("pipeline")).toEqual(["default Sales"]);
  expect(await values("reviewer")).toEqual(["5 Noor"]);
  expect(await values("signed")).toEqual(["false No", "true Yes"]);
  expect(await offered({ of: "email-types" })).toEqual(["all All email", "12 Offers", "44467216 Newsletter"]);
});

test("a filter takes a value as a person types it", async () => {
  const context = await setUp();
  const type = { portalId: PORTAL, objectType: DEAL };
  const [closedate, renewal] = ["2026-09-22T03:59:59Z", "2026-03-01"].map((time) => String(Date.parse(time)));
  await feed(context, [
    ...edits("deal", 1, { closedate, renewal, seats: "1500.00", memo: "Call Back" }),
    ...edits("deal", 2, { closedate: String(Number(closedate) + 1000), renewal: "soon", seats: "many", memo: "Call" }),
  ]);
  async function found(propertyName, typed) {
    const where = [await readCondition(context, { ...type, propertyName }, typed, "America/New_York")];
    return (await listRecords(context, type, { where, limit: 5 })).items.map(({ objectId }) => objectId);
  }
  for (const [name, ...spellings] of [
    ["closedate", "2026-09-21", "21 Sept 2026, 23:59 GMT-4", "September 21st, 2026", closedate],
    ["renewal", "1 mar 2026"],
    ["seats", "1,500", "1500", "$1500.00", "1 500 €"],
    ["memo", " call back"],
  ]) {
    for (const typed of spellings) expect(await found(name, typed), typed).toEqual(["1"]);
  }
  for (const typed of ["03/01/2026", "30 Feb 2026", "March 2026"]) {
    await expect(found("renewal", typed), typed).rejects.toThrow("Give the day as");
  }
  for (const typed of ["1.500,00", "1,5", "1.5k"]) {
    await expect(found("seats", typed), typed).rejects.toThrow("Give the number as");
  }
  await expect(found("mmeo", "Call")).rejects.toThrow("no property “mmeo”");
});

test("the CSV gains HubSpot's words as text, while the API keeps the internal ones", async () => {
  const context = await setUp();
  const change = (ms, propertyName, propertyValue, sourceId) =>
    item("deal.propertyChange", 1, T0 + ms, { propertyName, propertyValue, sourceId });
  const link = item("object.associationChange", undefined, T0, {
    ...{ fromObjectTypeId: DEAL, fromObjectId: 1, toObjectTypeId: CAR, toObjectId: 2 },
    ...{ associationCategory: "USER_DEFINED", associationTypeId: 14, associationRemoved: false },
  });
  const stale = change(0, "dealstage", "shown", "userId:9005");
  await feed(context, [link, change(0, "channels", "post", "userId:1"), change(1000, "dealstage", "won")], [stale]);

  const query = notificationsQuery.parse({});
  const lines = parse(await new Response(exportLog(context, query)).text(), { columns: true });
  expect(lines).toMatchObject([
    {
      ...{ propertyName: "dealstage", propertyValue: "shown", objectTypeLabel: "Deal", propertyLabel: "Deal stage" },
      ...{ changedBy: "Noor", change: "Deal stage set to Presentation scheduled, by Noor" },
      reason: "Ignored: a newer value, Closed won, was set 1 second after this one.",
    },
    { valueLabel: "Closed won" },
    { valueLabel: "'=By post", changedBy: "", change: "Channels set to =By post" },
    { change: "Trade-in link to Car 2 added" },
  ]);
  const { items } = await listNotifications(context, query);
  expect(items[0]).toMatchObject({ change: "dealstage set to shown", winner: { value: "won" } });

  await feed(context, edits("object", 2, { plate: "RT-415" }, { objectTypeId: CAR }));
  expect(await new Response(exportLog(context, query)).text()).toContain("Trade-in link to Car RT-415 added");
});
