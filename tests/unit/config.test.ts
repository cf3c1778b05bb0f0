import { expect, test } from "vitest";
import { defineConfig, NO_CONFIG } from "@/lib/config/config";
import { parseConfig } from "@/lib/config/parse-config";
import { anyEdit } from "../support/processors";

const all = { properties: "all" };

test("an empty config is no config", () => {
  expect(parseConfig(defineConfig({}))).toEqual(NO_CONFIG);
});

test("types go by name or id, and each gets a table", () => {
  const { objects, portals } = parseConfig({
    portals: [40000001, " 40000001", "7"],
    objects: {
      Contacts: { properties: [" email", "email"], links: ["company", "0-2", "2-1"], indexes: ["email"] },
      "0-2": all,
      "line item": all,
      "2-4417": all,
      "2-9": { ...all, table: "Cars" },
    },
  });
  expect(portals).toEqual(["40000001", "7"]);
  expect(objects[0]).toMatchObject({ objectType: "0-1", properties: ["email"], links: ["0-2", "2-1"], history: [] });
  expect(objects.map(({ table }) => table)).toEqual(["contacts", "companies", "line_items", "objects_2_4417", "cars"]);
});

test.each([
  [undefined, "must be an object"],
  [{ procesors: [] }, 'unknown key "procesors" (did you mean "processors"?)'],
  [
    { objects: { deal: { ...all, histroy: [] } } },
    'objects.deal: has the unknown key "histroy" (did you mean "history"?)',
  ],
  [{ objects: { deal: {} } }, 'objects.deal.properties: must be "all" or a list of names'],
  [{ objects: { contcat: all } }, 'objects.contcat: "contcat" is no object type (did you mean "contact"?)'],
  [{ objects: { deal: { ...all, links: ["cars"] } } }, 'objects.deal.links[0]: "cars" is no object type'],
  [{ objects: { deal: all, "0-3": all } }, "objects: the type deal is declared twice"],
  [{ objects: { deal: all, "2-1": { ...all, table: "deals" } } }, 'objects: two types have the table "deals"'],
  [{ objects: { "2-1": { ...all, table: "owners" } } }, "Ratchet has its own hubspot.owners"],
  [{ objects: { "2-1": { ...all, table: 'a"b' } } }, "must be at most 63 letters"],
  [
    { objects: { deal: { properties: ["dealstage"], history: ["dealstge"] } } },
    'objects.deal.history: "dealstge" is not among its properties (did you mean "dealstage"?)',
  ],
  [{ processors: [anyEdit(), anyEdit()] }, 'processors: two are named "any-edit"'],
  [{ processors: [undefined, { name: "bare" }] }, "processors[1]: must come from defineProcessor"],
  [{ portals: [] }, "portals: would take no portal's items"],
])("a fault is named: %j", (given, message) => {
  expect(() => parseConfig(given)).toThrow(message);
});
