import { Readable } from "node:stream";
import { RatchetError } from "./errors";

/** HubSpot has ten requests in flight for a portal, and this is room for ten of the largest. */
const MOST_BYTES = 100 * 2 ** 20;

/** The room that one body takes until it has arrived. */
export interface Allowance {
  add(bytes: number): void;
  release(): void;
}

interface Holder {
  bytes: number;
  refuse(cause: RatchetError): void;
}

const holders = new Set<Holder>();
let total = 0;

/**
 * Bounds the time for a body whose sender is not yet known, and the memory for all such bodies together.
 * When that runs out the largest gives way, not the newest, so that a flood of uploads shuts out no ordinary request.
 */
export function allowBody(withinMs: number, onRefusal: (cause: RatchetError) => void): Allowance {
  const holder: Holder = {
    bytes: 0,
    refuse(cause) {
      release();
      onRefusal(cause);
    },
  };
  const timer = setTimeout(() => {
    holder.refuse(new RatchetError("unavailable", "too-slow", `The body took over ${withinMs / 1000} s to arrive.`));
  }, withinMs);
  holders.add(holder);

  function release(): void {
    clearTimeout(timer);
    if (holders.delete(holder)) total -= holder.bytes;
  }

  function add(bytes: number): void {
    if (!holders.has(holder)) return;
    holder.bytes += bytes;
    total += bytes;
    while (total > MOST_BYTES) {
      const largest = [...holders].reduce((most, other) => (other.bytes > most.bytes ? other : most));
      largest.refuse(new RatchetError("unavailable", "busy", "Too many large bodies are arriving. Send it again."));
    }
  }

  return { add, release };
}

export const LARGEST_BODY = 10 * 2 ** 20;

/** Twice what HubSpot waits for its answer. */
const UNVERIFIED_WITHIN_MS = 10_000;
/** What a chunk costs besides its bytes, which matters when a body comes a byte at a time. */
const CHUNK_OVERHEAD = 256;

/** All that intake reads of a request. A `Request` is one, but a server need not pay for making that and its streams. */
export interface Incoming {
  url: string;
  /** By their names in lower case. */
  headers: Headers | Map<string, string>;
  body: Request["body"] | Readable;
}

export function declaresMore({ headers }: Incoming, largest: number): boolean {
  return Number(headers.get("content-length")) > largest;
}

export function tooLarge(largest: number): RatchetError {
  return new RatchetError("too-large", "too-large", `The body is over ${largest / 2 ** 20} MiB.`);
}

/** Reads a known sender's body, and refuses it as soon as it is known to be over the limit. */
export function readBody(request: Incoming): Promise<Buffer> {
  return collect(request, LARGEST_BODY);
}

/** Reads a body that has to be whole before its signature can be checked, so that anyone may have sent it. */
export function readUnverifiedBody(request: Incoming, largest: number): Promise<Buffer> {
  return collect(request, largest, (refuse) => allowBody(UNVERIFIED_WITHIN_MS, refuse));
}

function collect(
  request: Incoming,
  largest: number,
  allow?: (refuse: (cause: Error) => void) => Allowance,
): Promise<Buffer> {
  return new Promise((resolve, reject) => {
    if (declaresMore(request, largest)) throw tooLarge(largest);
    const stream =
      request.body instanceof Readable
        ? request.body
        : Readable.from(request.body?.values({ preventCancel: true }) ?? []);
    const chunks: Uint8Array[] = [];
    const allowance = allow?.(refuse);
    let size = 0;

    function keep(chunk: Uint8Array): void {
      chunks.push(chunk);
      size += chunk.length;
      if (size > largest) refuse(tooLarge(largest));
      else allowance?.add(chunk.length + CHUNK_OVERHEAD);
    }

    function refuse(cause: Error): void {
      // To destroy it would close the socket before the refusal is written.
      stream.off("data", keep).pause();
      chunks.length = 0;
      allowance?.release();
      reject(cause);
    }

    stream
      .on("data", keep)
      .on("error", refuse)
      .on("end", () => {
        allowance?.release();
        resolve(Buffer.concat(chunks.splice(0)));
      });
  });
}
