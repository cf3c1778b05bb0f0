import { capitalised, plural } from "@/lib/platform/words";
import type { ListedQueue } from "./queue";

/** `3 runs` */
export function workInWords({ name, listing }: ListedQueue, count: number): string {
  return plural(count, listing.noun, name);
}

/** `Run 12` */
export function oneInWords({ listing }: ListedQueue, id: string | number): string {
  return `${capitalised(listing.noun)} ${id}`;
}

/** `Runs of email-opt-out`, `Deliveries to endpoint 3`, `Batches` */
export function groupInWords({ name, listing }: ListedQueue, owner?: string | null): string {
  return owner ? `${capitalised(name)} ${listing.owner?.lead} ${owner}` : capitalised(name);
}
