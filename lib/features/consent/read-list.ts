import { Readable } from "node:stream";
import { setImmediate as letOthersRun } from "node:timers/promises";
import { CsvError, parse } from "csv-parse";
import { RatchetError } from "@/lib/platform/errors";
import { wholeAddress } from "@/lib/platform/pasted";
import { formatCount } from "@/lib/platform/words";
import { isHeader, meaningUnder } from "./list-columns";

const MOST_LINES = 1_000_000;
const LONGEST_ROW = 100_000;
/** The delimiter and the header are looked for in this many rows. */
const HEAD_ROWS = 100;
const CHUNK_BYTES = 16_384;

/** Each row of a list is in `emails`, or has its line in `notOptedOut` or `noAddress`, unless it is blank or a heading. */
export interface OptOutList {
  emails: string[];
  /** Lines whose address is in `emails`, though it left only some email types. */
  someTypes: number[];
  /** Lines that say bounced, or subscribed. */
  notOptedOut: number[];
  noAddress: number[];
  /** Those of `noAddress` that lost a letter of one in decoding. */
  notUtf8: number[];
}

interface Row {
  line: number;
  cells: string[];
}

/** Reads a CSV file of opt-outs, or one address a line. It throws if it cannot tell which addresses are meant. */
export async function readList(bytes: Uint8Array): Promise<OptOutList> {
  const { delimiter, head } = await readHead(bytes);
  const header = head.find(({ cells }) => isHeader(cells));
  const meaningOf = meaningUnder(header?.cells);
  const list: OptOutList = { emails: [], someTypes: [], notOptedOut: [], noAddress: [], notUtf8: [] };
  const namedColumns = new Set<number>();

  for await (const { line, cells } of readRows(bytes, delimiter)) {
    const addresses = cells.map(wholeAddress);
    const [email, another] = new Set(addresses.filter(Boolean));
    if (!email) {
      const isHeading = header && line <= header.line && !cells.some((cell) => cell.includes("@"));
      if (!isHeading) list.noAddress.push(line);
      if (cells.some((cell) => cell.includes("@") && cell.includes("\uFFFD"))) list.notUtf8.push(line);
      continue;
    }
    const column = addresses.indexOf(email);
    if (header?.cells[column]) namedColumns.add(column);
    if (another || namedColumns.size > 1) {
      throw unreadable(`Line ${line} has an address in a second column. Keep only the column of those who opted out.`);
    }
    const verdict = meaningOf(cells);
    if (verdict === "none") list.notOptedOut.push(line);
    else list.emails.push(email);
    if (verdict === "some") list.someTypes.push(line);
  }
  if (list.emails.length + list.notOptedOut.length === 0) throw unreadable("The file holds no email address.");
  return { ...list, emails: [...new Map(list.emails.map((email) => [email.toLowerCase(), email])).values()] };
}

/** The first rows, split by the delimiter that sets the most addresses apart, or else makes the most cells. */
async function readHead(bytes: Uint8Array): Promise<{ delimiter: string; head: Row[] }> {
  let best = { delimiter: ",", head: [] as Row[], found: -1, cells: 0 };
  for (const delimiter of [",", ";", "\t", "|"]) {
    const head: Row[] = [];
    try {
      for await (const row of readRows(bytes, delimiter)) if (head.push(row) === HEAD_ROWS) break;
    } catch {
      // With the right delimiter, the fault comes again when the whole file is read.
    }
    const found = head.filter(({ cells }) => cells.some(wholeAddress)).length;
    const cells = head.flatMap((row) => row.cells).length;
    if (found > best.found || (found === best.found && cells > best.cells)) best = { delimiter, head, found, cells };
  }
  return best;
}

/** The rows that are not blank. */
async function* readRows(bytes: Uint8Array, delimiter: string): AsyncGenerator<Row> {
  const parser = parse({
    delimiter,
    bom: true,
    record_delimiter: ["\r\n", "\n", "\r"],
    relax_column_count: true,
    relax_quotes: true,
    max_record_size: LONGEST_ROW,
  });
  const records: AsyncIterable<string[]> = Readable.from(chunksOf(bytes)).pipe(parser);
  let line = 1;
  try {
    for await (const record of records) {
      const text = record.join("");
      if (text.includes("\0")) throw unreadable("The file is not text. Save it as CSV, with UTF-8 as the encoding.");
      if (line > MOST_LINES) throw unreadable(`The file has over ${formatCount(MOST_LINES)} lines. Split it.`);
      if (text.trim()) yield { line, cells: record.map((cell) => cell.trim()) };
      line += text.split(/\r\n?|\n/).length;
    }
  } catch (error) {
    if (!(error instanceof CsvError)) throw error;
    throw unreadable(
      `Row ${parser.info.records + 1} has a quotation mark that is never closed, or over ${formatCount(LONGEST_ROW)} ` +
        "characters. Mend it, or save the file as CSV.",
    );
  }
}

/** In pieces, so that a server goes on answering HubSpot while it reads a long list. */
async function* chunksOf(bytes: Uint8Array): AsyncGenerator<Uint8Array> {
  for (let start = 0; start < bytes.length; start += CHUNK_BYTES) {
    yield await letOthersRun(bytes.subarray(start, start + CHUNK_BYTES));
  }
}

function unreadable(cause: string): RatchetError {
  return new RatchetError("invalid", "unreadable-list", `${cause} Nothing was recorded.`);
}
