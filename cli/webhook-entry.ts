import type { IncomingMessage, ServerResponse } from "node:http";
import { WEBHOOK_PATH } from "@/lib/features/intake/verify";
import type { Incoming } from "@/lib/platform/read-body";

export interface WebhookEntry {
  /** False for a request that it leaves to Next.js. */
  take(request: IncomingMessage, response: ServerResponse): boolean;
  /** Resolves when the work that was left for after a response has ended. */
  finished(): Promise<unknown>;
}

/**
 * Hands HubSpot's requests straight to the webhook route's own function, once Next.js has loaded that. For this one
 * fixed path its router decides nothing, and its request and stream objects cost more than storing the batch.
 */
export function openWebhookEntry(): WebhookEntry {
  const afterwards = new Set<Promise<void>>();
  globalThis.ratchetAfter = (start) => {
    const work = start();
    const forget = (): boolean => afterwards.delete(work);
    afterwards.add(work);
    work.then(forget, forget);
  };

  return {
    take(request, response) {
      const answer = globalThis.ratchetAnswerWebhook;
      if (!answer || request.method !== "POST" || request.url !== WEBHOOK_PATH) return false;
      Promise.resolve(request)
        .then(incomingOf)
        .then(answer)
        .then(({ status, type, json }) => {
          response.statusCode = status;
          response.setHeader("content-type", type).end(JSON.stringify(json));
        })
        .catch(() => response.destroy());
      return true;
    },
    finished: () => Promise.allSettled(afterwards),
  };
}

function incomingOf(request: IncomingMessage): Incoming {
  return {
    url: `http://localhost${request.url}`,
    headers: new Map(Object.entries(request.headers).map(([name, value]) => [name, String(value)])),
    body: request,
  };
}
