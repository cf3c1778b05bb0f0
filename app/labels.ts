import { getLabels, type Mention } from "@/lib/features/definitions/labels";
import type { Context } from "@/lib/features/feature";
import type { Entry } from "@/lib/store/describe";
import { getRecordCards, type RecordCard } from "@/lib/store/get-record";
import type { Labels } from "@/lib/store/plain-words";
import { viewerZones } from "./zone";

/** HubSpot's words for what a page mentions, with times in the viewer's zone. */
export async function viewerLabels(context: Context, mentions: readonly Mention[]): Promise<Labels> {
  return getLabels(context, mentions, (await viewerZones()).shown);
}

/** What it takes to link to the records of these notifications by name, and to put their changes into words. */
export async function namesFor(
  context: Context,
  entries: readonly Entry[],
): Promise<{ cards: RecordCard[]; labels: Labels }> {
  const [cards, labels] = await Promise.all([getRecordCards(context.db, entries), viewerLabels(context, entries)]);
  return { cards, labels };
}
