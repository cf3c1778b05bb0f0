import { expect, test } from "vitest";
import { readList } from "@/lib/features/consent/read-list";

const read = (text, encoding) => readList(Buffer.from(text, encoding));
const EMAILS = ["ada@example.test", "o'neil@bücher.test"];
const [ADA, NEIL] = EMAILS;
const CLEAN = { emails: EMAILS, someTypes: [], notOptedOut: [], noAddress: [], notUtf8: [] };

test.each([
  ["a header", `Email,Name\n${ADA},Ada\n${NEIL},"Neil, O"\n`],
  ["semicolons, and commas in names", `Name;E-Mail-Adresse\r\nLovelace, Ada;${ADA}\r\nNeil;${NEIL}`],
  ["a column for spam reports", `Email,Marked as spam\n${ADA},TRUE\n${NEIL},FALSE`],
  ["tabs", `Name\tEmail address\nAda\t${ADA}\nNeil\t ${NEIL} \n`],
  ["a title and blank rows", `Email opt-outs,\n,\nEmail,Name\n\n${ADA},Ada\n,\n${NEIL},Neil\n\n`],
  ["a byte-order mark", `\uFEFF"Email"\r\n"${ADA}"\r\n"${NEIL}"\r\n`],
  ["no header, and a repeat", `${ADA}\r${NEIL}\r${ADA}`],
  ["names", `"Lovelace, Ada" <${ADA}>\nNeil <${NEIL}>\n`],
  ["some names", `Email\nLovelace, Ada <${ADA}>\n${NEIL}\n`],
  ["links and invisible marks", `mailto:${ADA},\n\u200B${NEIL}\u00A0;\n`],
  ["a column of dates with gaps", `Email,Unsubscribed at,Lead status\n${ADA},,New\n${NEIL},2026-01-02,Open`],
  ["gaps in what they left by", `Email Address,UNSUB_CAMPAIGN_TITLE,Opt-out IP\n${ADA},,\n${NEIL},May news,`],
  ["Excel's Unicode text", `\uFEFFEmail\tName\r\n${ADA}\tAda\r\n${NEIL}\tNeil\r\n`, "utf16le"],
])("a list with %s gives the same addresses", async (_, text, encoding) => {
  expect(await read(text, encoding)).toEqual(CLEAN);
});

test("in HubSpot's export, a bounce is no opt-out, and a spam report or one email type is", async () => {
  const text = `Email,Portal Bounce,Portal Unsubscribe,Portal Spam Report,Global Bounce,Status updates
    left@example.test,UNKNOWN_USER,TRUE,FALSE,FALSE,FALSE
    bounced@example.test,SPAM,FALSE,FALSE,TRUE,FALSE
    spam@example.test,,,TRUE,,
    type@example.test,,FALSE,FALSE,FALSE,TRUE`;
  expect(await read(text)).toEqual({
    emails: ["left@example.test", "spam@example.test", "type@example.test"],
    someTypes: [5],
    notOptedOut: [3],
    noAddress: [],
    notUtf8: [],
  });
});

test("in an export of contacts, each email type's column counts", async () => {
  const text = `Email,Unsubscribed from all email,Opted out of email: Product Updates\n${ADA},,Yes\n${NEIL},,`;
  expect(await read(text)).toEqual({ ...CLEAN, emails: [ADA], someTypes: [2], notOptedOut: [3] });
});

test.each([
  ["Email,Status", "Unsubscribed", "HARD_BOUNCE"],
  ["Email,Subscription status", "NOT_SUBSCRIBED", "Subscribed"],
  ["Email,Status,Reason", "gone,", "Bounced,blocked as spam"],
  ["Email,Unsubscribed from all email", "true", ""],
  ["Email,Subscribed", "no", "yes"],
  ["Email,Opt-out flag", "x", ""],
  ["Email,Bounced,Unsubscribed at", "yes,2026-01-02", "yes,"],
  ["Email,Status,UNSUB_TIME", "cleaned,2026-01-02", "subscribed,2026-01-02"],
  ["", "opted out", "bounced"],
])("under %j, %j is an opt-out and %j is none", async (header, left, stayed) => {
  const list = await read(`${header}\n${ADA},${left}\n${NEIL},${stayed}`);
  expect(list).toEqual({ ...CLEAN, emails: [ADA], notOptedOut: [3] });
});

test("rows with no address are named by their line", async () => {
  const text = `not-an-email\r\n${ADA},"two\r\nlines"\r\n\r\nneil@example\r\n,Neil\r\na@example.test b@example.test`;
  expect(await read(text)).toEqual({ ...CLEAN, emails: [ADA], noAddress: [1, 5, 6, 7] });
  expect(await read(`${ADA},Zoë\n${NEIL},Neil`, "latin1")).toEqual({
    ...CLEAN,
    emails: [ADA],
    noAddress: [2],
    notUtf8: [2],
  });
});

test.each([
  ["two columns", `Email;Owner\n${ADA};${NEIL}`, "Line 2 has an address in a second column"],
  ["two columns that take turns", `Email,Other\n${ADA},\n,${NEIL}`, "Line 3 has an address in a second column"],
  ["an open quote", `Email\n"${ADA}\n${NEIL}`, "Row 2 has a quotation mark"],
  ["a workbook", `PK\x03\x04\0\0\n${ADA}`, "not text"],
  ["no address", "Email\n", "holds no email address"],
  ["nothing", "", "holds no email address"],
])("a file with %s is refused", async (_, text, message) => {
  await expect(read(text)).rejects.toThrow(message);
});
