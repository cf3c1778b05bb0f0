import { expect, test } from "vitest";
import { looseItems } from "@/lib/hubspot/payloads/loose-items";

test.each([65_536, 5_000_000])("a value of %i escapes in a broken body hides no later item", (count) => {
  const body = `[{"objectId":1,"propertyValue":"${"\\n".repeat(count)}"},{"objectId":2,"propertyValue":"true"`;
  const [first, second] = looseItems(Buffer.from(body)).map(({ fields }) => fields);
  expect(first.propertyValue.length).toBe(count);
  expect(second).toEqual({ objectId: "2", propertyValue: "true" });
});

test.each([
  ['{"mergedObjectIds":[1, "2"],"newObjectId":34', { mergedObjectIds: [1, "2"], newObjectId: {} }],
  ['{"mergedObjectIds":[1,2', { mergedObjectIds: {} }],
  ['{"propertyValue":"zoë","sourc', { propertyValue: "zoë" }],
  ['{"propertyValue":"false" or so","objectId":1}', { propertyValue: {}, objectId: "1" }],
])("of %s, only what is whole is read", (body, fields) => {
  expect(looseItems(Buffer.from(body))[0].fields).toEqual(fields);
});
