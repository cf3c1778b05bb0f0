import { z } from "zod";
import { describeFaults, parseFields, queryFieldsOf, strict } from "@/app/fields";
import { getContext } from "@/app/runtime";
import { authenticateToken } from "@/lib/features/auth/tokens";
import type { Context } from "@/lib/features/feature";
import { hubspotIdSchema } from "@/lib/hubspot/ids";
import type { Actor, Role } from "@/lib/platform/actor";
import { assertMay } from "@/lib/platform/actor";
import { RatchetError } from "@/lib/platform/errors";
import { readBody } from "@/lib/platform/read-body";
import { problemFrom } from "./problem";

const NO_FIELDS = z.strictObject({});

/** What the OpenAPI document says of a route. */
export interface Description<Params = unknown, Query = unknown, Body = unknown, Reply = unknown> {
  summary: string;
  role: Role;
  params?: z.ZodType<Params>;
  query?: z.ZodType<Query>;
  body?: z.ZodType<Body>;
  /** The shape of a body that `handle` reads from the request itself. */
  rawBody?: z.ZodType;
  /** What `handle` returns goes through this schema. A media type means that it returns a `Response`. */
  reply: z.ZodType<unknown, Reply> | `${string}/${string}`;
  /** 200 unless given. */
  status?: number;
  /** By status, what else `handle` may return as a `Response`. */
  otherReplies?: Record<number, z.ZodType>;
}

interface Call<Params, Query, Body> {
  context: Context;
  actor: Actor;
  request: Request;
  params: Params;
  query: Query;
  body: Body;
}

interface Definition<Params, Query, Body, Reply> extends Description<Params, Query, Body, Reply> {
  handle(call: Call<Params, Query, Body>): Promise<NoInfer<Reply> | Response>;
}

export interface Operation {
  (request: Request, route: { params: Promise<unknown> }): Promise<Response>;
  description: Description;
}

/**
 * A route handler that checks the token, parses the request, and answers any fault with a problem document.
 * A field that its schemas do not name is a fault, since a misspelt filter would otherwise select everything.
 */
export function operation<Params, Query, Body, Reply>(definition: Definition<Params, Query, Body, Reply>): Operation {
  const query = definition.query && strict(definition.query);
  const body = definition.body && strict(definition.body);
  // Other people's programs post the raw bodies, and add what they like.
  const checks = !definition.rawBody;

  async function answer(request: Request, params: unknown): Promise<Response> {
    const context = getContext();
    const actor = await authenticateToken(context, request.headers.get("authorization"));
    assertMay(actor, definition.role);
    const result = await definition.handle({
      context,
      actor,
      request,
      params: parse(definition.params, params),
      query: parse(query, checks ? queryFieldsOf(new URL(request.url).searchParams) : {}),
      body: parse(body, checks && request.body ? await readJson(request) : {}),
    });
    if (result instanceof Response) return result;
    const { reply, status } = definition;
    return Response.json(typeof reply === "string" ? result : reply.parse(result), { status });
  }

  const handler = async (request: Request, route: { params: Promise<unknown> }): Promise<Response> => {
    const response = await answer(request, await route.params).catch(problemFrom);
    response.headers.set("cache-control", "no-store");
    response.headers.set("x-content-type-options", "nosniff");
    if (response.status === 401) response.headers.set("www-authenticate", "Bearer");
    return response;
  };
  return Object.assign(handler, { description: { ...definition, query, body } });
}

export const portalParams = z.object({ portalId: hubspotIdSchema });

/** The reply of a route that lists `item`s. */
export function listOf<Item extends z.ZodType>(
  item: Item,
): z.ZodObject<{ items: z.ZodArray<Item>; nextCursor: z.ZodNullable<z.ZodString> }> {
  return z.object({ items: z.array(item), nextCursor: z.string().nullable() });
}

/** A route that declares no schema for a part of the request takes no field there. */
function parse<Value>(schema: z.ZodType<Value> | undefined, given: unknown): Value {
  const parsed = parseFields(schema ?? z.pipe<z.ZodType, z.ZodType<Value>>(NO_FIELDS, z.custom()), given ?? {});
  if (parsed.faults) throw new RatchetError("invalid", "bad-request", describeFaults(parsed.faults));
  return parsed.value;
}

async function readJson(request: Request): Promise<unknown> {
  const text = new TextDecoder().decode(await readBody(request));
  try {
    return JSON.parse(text.trim() || "{}");
  } catch {
    throw new RatchetError("invalid", "bad-json", "The body is not valid JSON.");
  }
}
