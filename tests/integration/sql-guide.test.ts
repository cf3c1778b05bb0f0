import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { findReaderRole } from "@/lib/features/tables/reader-role";
import { DAY_MS } from "@/lib/platform/durations";
import { newContext } from "../support/database";
import { newHubSpot } from "../support/hubspot";
import { drain, T0 } from "../support/notifications";
import { runAs } from "../support/roles";
import { feedTables } from "../support/tables";

const [CONTACT, COMPANY, DEAL] = ["0-1", "0-2", "0-3"];

test("the guide's four queries give the right answers to the role that only reads", async () => {
  const { portal, environment } = await newHubSpot();
  const objects = {
    contact: { properties: ["email"], links: ["company"] },
    company: { properties: ["name"] },
    deal: { properties: "all", history: ["dealstage"] },
  };
  const context = await newContext(environment, { objects });
  const stages = ["Offer", "Contract", "Won"].map((label, n) => ({ id: `s${n}`, label, closed: label === "Won" }));
  portal.pipelines.set(DEAL, [{ id: "default", label: "Sales", stages }]);
  portal.owners.push({ id: "77", userId: 1, email: "noor@example.test", firstName: "Noor", lastName: "" });
  portal.traits.set("amount", { type: "number" });
  portal.now = () => T0;
  const offer = { pipeline: "default", dealstage: "s0", hubspot_owner_id: "77" };
  const deals = ["100.5", "20", "3", "4000"].map((amount, n) => portal.create(DEAL, { ...offer, amount }, 9001 + n));
  portal.edit(deals[0], { dealstage: "s1" }, T0 + DAY_MS);
  portal.edit(deals[0], { amount: "150" }, T0 + 2 * DAY_MS);
  portal.edit(deals[3], { dealstage: "s2" }, T0 + 3 * DAY_MS);
  const [ada] = ["ada", "ben"].map((name) => portal.create(CONTACT, { email: `${name}@example.test` }));
  portal.link(ada, portal.create(COMPANY, { name: "Harbour" }), "primary");
  await drain(context, "definitions");
  await feedTables(context, portal.outbox.take());

  const { name: role } = await findReaderRole(context.db);
  const answers = [];
  for (const [, query] of readFileSync("docs/sql.md", "utf8").matchAll(/```sql\n([^`]+)/g)) {
    answers.push((await runAs(context, role, query)).map((row) => Object.values(row).join("|")));
  }

  expect(answers).toEqual([
    ["Sales|Offer|noor@example.test|2|23", "Sales|Contract|noor@example.test|1|150"],
    ["ada@example.test|Harbour", "ben@example.test|"],
    ["Sales|Offer|2 days"],
    ["amount|100.5", "dealstage|s1", "hubspot_owner_id|77", "pipeline|default"],
  ]);
});
