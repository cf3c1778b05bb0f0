import { domainToASCII } from "node:url";
import { expect, test } from "vitest";
import { addLifts } from "@/lib/features/consent/address-words";
import { getConsent } from "@/lib/features/consent/get-consent";
import { requestErasure } from "@/lib/features/privacy/request-erasure";
import { subjectSchema } from "@/lib/features/privacy/subject";
import { address, emailOf, mayEmail, NEWSLETTER, optedOut } from "../support/consent";
import { newContext } from "../support/database";
import { drain, feed, PORTAL, T0 } from "../support/notifications";
import { ADMIN } from "../support/relay";

test("every spelling is the same address, before and after an erasure, which itself folds nothing", async () => {
  const context = await newContext();
  const pairs = [
    ["jos\u00E9", "jose\u0301"],
    ["stra\u00DFe", "strasse"],
    ["οδυσσευς", "οδυσσευσ"],
    ["\uFF4Dira", "mira"],
    ...["bücher.test", "例え.テスト", "пример-два.test", "😀ü.test"].map((domain) => [
      `u@${domain}`,
      `u@${domainToASCII(domain)}`,
    ]),
  ];
  const [first, second] = [0, 1].map((side) => pairs.map((pair) => pair[side]));
  await feed(context, [...first.flatMap((name, index) => optedOut(index + 1, name)), address(20, T0, "strasse")]);
  expect(await mayEmail(context, [...first, ...second])).not.toContain(true);
  expect(await mayEmail(context, ["jose", "u@xn--99999999999999.test", "u@xn--.test", "u@bucher.test"])).not.toContain(
    false,
  );

  await requestErasure(context, ADMIN, { email: emailOf("stra\u00DFe") });
  await drain(context, "erasures");
  expect(await mayEmail(context, pairs[1])).toEqual([false, false]);
  expect(await context.sql`select email from target_emails where email like 'stra%'`).toEqual([
    { email: emailOf("strasse") },
  ]);
});

test("a question with no right answer is refused, and a blank address gets no yes", async () => {
  const context = await newContext();
  await feed(context, optedOut(1, "a"));
  await context.sql`select may_email(${PORTAL}, 'a@example.test', ' 007 ')`;
  for (const portalId of ["5", null]) {
    await expect(context.sql`select may_email(${portalId}::bigint, 'b@example.test')`).rejects.toThrow(
      "has taken in nothing of portal",
    );
  }
  for (const type of ["newsletter", "", "0", NEWSLETTER, "-5"]) {
    await expect(context.sql`select may_email(${PORTAL}, 'b@example.test', ${type}::text)`).rejects.toThrow(
      "must be the id",
    );
  }
  await expect(getConsent(context, "5", ["b@example.test"])).rejects.toMatchObject({ kind: "not-found" });
  await expect(addLifts(context, ADMIN, "5", { emails: ["b@example.test"] })).rejects.toMatchObject({
    kind: "not-found",
  });
  const blanks =
    await context.sql`select may_email(${PORTAL}, blank) from unnest(array[null, '', ' ']) as blank`.values();
  expect(blanks.flat()).toEqual([false, false, false]);
  expect(await getConsent(context, PORTAL, ["\u200B"])).toMatchObject([{ mayEmail: false }]);
});

test("an address as people paste it gets its own answer, and a text that is not one address gets no yes", async () => {
  const context = await newContext();
  await feed(context, [...optedOut(1, "a"), ...optedOut(2, "Stored <s@example.test>")]);
  const pasted = (email) => [
    `Mira Vale <${email}>`,
    `"Vale, Mira" < ${email} >,`,
    `"${email}" <${email}>`,
    `Zo\u00EB <mailto:${email}>`,
    `mailto:${email}?subject=Hello%20there`,
    `'${email}'`,
    `${email}.`,
    `\u202A${email}\u202C`,
  ];
  expect(await mayEmail(context, [...pasted("a@example.test"), "s"])).not.toContain(true);
  expect(await mayEmail(context, [...pasted("b@example.test"), "o'neil", "b=c/d%e"])).not.toContain(false);
  const unclear = [
    "b@example.test, a@example.test",
    "a@example.test, B <b@example.test>",
    "a@example.test (Mira)",
    "mailto:%61@example.test",
    "mailto:b@example.test?cc=a@example.test",
    '"a"@example.test',
    "@",
  ];
  expect(await mayEmail(context, unclear)).not.toContain(true);
});

test("an erasure takes a pasted address for the bare one", () => {
  const emails = ["Mira <m@example.test>", "mailto:m@example.test", "'m@example.test"];
  expect(emails.map((email) => subjectSchema.parse({ email }).email)).toEqual([
    "m@example.test",
    "m@example.test",
    "'m@example.test",
  ]);
});
