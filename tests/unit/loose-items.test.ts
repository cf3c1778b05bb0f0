import { expect, test } from "vitest";
import { looseItems } from "@/lib/hubspot/payloads/loose-items";

test.each([
  [65_536, "string"],
  [5_000_000, "object"],
])("a value of %i escapes in a broken body hides no later item", (count, type) => {
  const body = `[{"objectId":1,"propertyValue":"${"\\n".repeat(count)}"},{"objectId":2,"propertyValue":"true"`;
  const [first, second] = looseItems(Buffer.from(body)).map(({ fields }) => fields);
  expect(typeof first.propertyValue).toBe(type);
  expect(second).toEqual({ objectId: "2", propertyValue: "true" });
});
