import { deliveryQueue } from "@/lib/features/relay/deliveries";
import { listedQueue } from "@/lib/queue/failures";
import type { Queues } from "@/lib/queue/queue";
import { oneInWords } from "@/lib/queue/words";
import type { Range, ReplayRequest } from "./request";

export function targetInWords({ target, processor, endpointId }: Range, endpointNames: Map<string, string>): string {
  if (target === "processors") return processor ?? "the processors";
  return endpointId === undefined ? "the endpoints" : `endpoint ${endpointNames.get(String(endpointId)) ?? endpointId}`;
}

/** What a replay does again, in a line. */
export function requestInWords(context: Queues, request: ReplayRequest, endpointNames: Map<string, string>): string {
  switch (request.kind) {
    case "range":
      return `${request.range.only === "all" ? "Everything" : "What failed"}, to ${targetInWords(request.range, endpointNames)}`;
    case "batch":
      return `Batch ${request.batchId}`;
    case "failures": {
      const { of, owner, id, portalId } = request.failures;
      const queue = listedQueue(context, of);
      if (id !== undefined) return oneInWords(queue, id);
      const name = (owner && of === deliveryQueue.name && endpointNames.get(owner)) || owner;
      return `Failed ${of}${name ? ` ${queue.listing.owner?.lead} ${name}` : ""}${portalId ? ` in portal ${portalId}` : ""}`;
    }
  }
}
