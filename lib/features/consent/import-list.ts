import type { Context } from "@/lib/features/feature";
import { requirePortal } from "@/lib/hubspot/portals";
import type { Actor } from "@/lib/platform/actor";
import { RatchetError, summarize } from "@/lib/platform/errors";
import { chunks } from "@/lib/platform/lists";
import { plural, someInWords } from "@/lib/platform/words";
import { addOptOuts } from "./address-words";
import { ALL_EMAIL, emailTypeInWords } from "./opt-out";
import type { OptOutList } from "./read-list";

/** The portal's webhooks wait while one part is written. */
const ADDRESSES_AT_ONCE = 5000;
const MOST_LINES_NAMED = 20;

export interface ImportReport {
  summary: string;
  /** One for each kind of row that was not simply recorded. */
  notes: string[];
}

export async function importList(
  context: Context,
  actor: Actor,
  list: OptOutList,
  { portalId, emailType = ALL_EMAIL }: { portalId: string; emailType?: string },
): Promise<ImportReport> {
  await requirePortal(context.db, portalId);
  let recorded = 0;
  for (const emails of chunks(list.emails, ADDRESSES_AT_ONCE)) {
    const part = await addOptOuts(context, actor, portalId, { emails, emailType, origin: "import" }).catch(
      (error: unknown) => Promise.reject(cutShort(recorded, error)),
    );
    recorded += part.recorded;
  }
  const what = emailTypeInWords(emailType);
  return {
    summary: `Opted ${plural(recorded, "address", "addresses")} out of ${what}, in portal ${portalId}.`,
    notes: [
      ...noteOn(list.noAddress, "Not recorded, as no email address was found"),
      ...noteOn(list.notUtf8, "Of those, to be read once the file is saved as CSV UTF-8"),
      ...noteOn(list.notOptedOut, "Not recorded, as bounced or still subscribed"),
      ...noteOn(list.someTypes, `Recorded for ${what}, though the file names only some email types`),
    ],
  };
}

function cutShort(recorded: number, error: unknown): RatchetError {
  const done = `The import stopped after ${plural(recorded, "address", "addresses")}.`;
  return new RatchetError(
    "unavailable",
    "import-stopped",
    `${done} ${summarize(error).message} Import the file again.`,
  );
}

function noteOn(lines: number[], what: string): string[] {
  if (lines.length === 0) return [];
  return [`${what}: ${plural(lines.length, "row")} (${someInWords("line", lines, MOST_LINES_NAMED)}).`];
}
