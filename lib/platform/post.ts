import { STATUS_CODES } from "node:http";
import { addAbortSignal, type Readable } from "node:stream";
import { Agent, request } from "undici";
import { z } from "zod";
import { assertAllowedHost, resolveAllowed } from "./address-guard";
import { readRetryAfter } from "./durations";
import type { ErrorSummary } from "./errors";
import { errorSchema, hasCode, isRatchetError, summarize } from "./errors";
import type { Settings } from "./settings";
import { storable } from "./storable";

const ANSWER_WITHIN_MS = 15_000;
/** The status decides, so a reply that drags on is not worth a long wait. */
const REPLY_WITHIN_MS = 2000;
const LONGEST_REPLY = 1024;

/** A URL to post to, in its normal spelling, in which every way to write an IP address comes out the same. */
export const destinationSchema = z
  .string()
  .trim()
  .max(2000, "must be at most 2,000 characters")
  .regex(/^https?:\/\//i, { error: "must start with http:// or https://", abort: true })
  .refine((text) => URL.canParse(text), { error: "is not a valid URL", abort: true })
  .transform((text) => new URL(text))
  .refine((url) => !url.username && !url.password, "must hold no user name or password")
  .transform((url) => url.origin + url.pathname + url.search);

/** What people call a destination. It goes into alerts' subjects and the audit log, so it is one line. */
export const destinationNameSchema = z
  .string()
  .overwrite((text) => text.replace(/[\s\p{Cc}]+/gu, " ").trim())
  .max(100, "must be at most 100 characters")
  .transform((text) => text || null)
  .nullable();

export const JSON_HEADERS = { "content-type": "application/json", "user-agent": "Ratchet" };

export const exchangeSchema = z.object({
  ms: z.number(),
  error: errorSchema.optional().describe("Missing if it succeeded"),
  status: z.number().optional(),
  reply: z.string().optional().describe("The first 1,024 bytes"),
  retryAfterMs: z.number().optional(),
});

/** What came of a request. */
export type Exchange = z.infer<typeof exchangeSchema>;

/** Posts JSON to a URL that a user gave. It never throws, follows no redirect, and takes a bounded time. */
export async function post(
  settings: Settings,
  url: string,
  body: string,
  headers: Record<string, string> = {},
): Promise<Exchange> {
  const started = Date.now();
  try {
    assertAllowedHost(settings, new URL(url).hostname);
    const response = await request(url, {
      method: "POST",
      headers: { ...JSON_HEADERS, ...headers },
      body,
      dispatcher: agentFor(settings),
      signal: AbortSignal.timeout(ANSWER_WITHIN_MS),
    });
    return {
      ms: Date.now() - started,
      error: faultOf(response.statusCode),
      status: response.statusCode,
      reply: await readStart(response.body),
      retryAfterMs: readRetryAfter(String(response.headers["retry-after"] ?? "")),
    };
  } catch (error) {
    return { ms: Date.now() - started, error: describeNetworkFault(error) };
  }
}

const agents = new WeakMap<Settings, Agent>();

/** Keeps connections open between requests, and checks a name's addresses each time that it opens one. */
function agentFor(settings: Settings): Agent {
  const agent =
    agents.get(settings) ??
    new Agent({
      autoSelectFamily: true,
      connect: {
        lookup: (host, options, done) =>
          resolveAllowed(settings, host, options).then(
            (addresses) => done(null, addresses),
            (error) => done(error, []),
          ),
      },
    });
  agents.set(settings, agent);
  return agent;
}

function faultOf(status: number): ErrorSummary | undefined {
  if (status < 300) return undefined;
  const hint = status < 400 ? " Redirects are not followed: give the final URL." : "";
  return { code: `http-${status}`, message: `It answered ${`${status} ${STATUS_CODES[status] ?? ""}`.trim()}.${hint}` };
}

async function readStart(body: Readable): Promise<string> {
  let start = Buffer.alloc(0);
  try {
    for await (const chunk of addAbortSignal(AbortSignal.timeout(REPLY_WITHIN_MS), body)) {
      start = Buffer.concat([start, chunk]);
      if (start.length > LONGEST_REPLY) break;
    }
  } catch {
    // What came before the cut is still worth showing.
  }
  return storable(start.toString("utf8", 0, LONGEST_REPLY));
}

const MEANINGS: [RegExp, string, string][] = [
  [/TIME(D)?OUT|TimeoutError/, "timed-out", "No answer came in time."],
  [/ECONNREFUSED/, "connection-refused", "The connection was refused: nothing listens on that port."],
  [/ENOTFOUND|EAI_/, "name-not-found", "The host's name could not be resolved."],
  [/CERT|SSL|TLS|SIGNATURE/, "bad-tls", "No secure connection could be made. Check the certificate."],
  [/ECONNRESET|EPIPE|UND_ERR_SOCKET/, "connection-lost", "The connection was closed before an answer came."],
];

/** Why a connection failed, in our own words: the other side's may quote what was sent. */
export function describeNetworkFault(error: unknown): ErrorSummary {
  if (isRatchetError(error)) return summarize(error);
  const name = nameOf(error);
  const [, code, message] = MEANINGS.find(([pattern]) => pattern.test(name)) ?? [];
  return code && message ? { code, message } : { code: "network", message: `The connection failed (${name}).` };
}

function nameOf(error: unknown): string {
  if (hasCode(error)) return error.code;
  return error instanceof Error ? error.name : "unknown";
}
