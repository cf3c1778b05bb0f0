import type { z } from "zod";
import type { PersonRole } from "@/lib/platform/actor";
import { RatchetError } from "@/lib/platform/errors";
import { problemFrom } from "./api/problem";
import { readQuery, type SearchParams } from "./query";
import { requireRole, type Viewer } from "./session";

type RouteHandler = (request: Request, route: { params: Promise<SearchParams> }) => Promise<Response>;

/** A console route that answers with a file. `schema` parses its query string and path parameters together. */
export function download<Input>(
  role: PersonRole,
  schema: z.ZodType<Input>,
  handle: (input: Input, viewer: Viewer) => Promise<Response>,
): RouteHandler {
  return async (request, route) => {
    const viewer = await requireRole(role);
    const given = { ...Object.fromEntries(new URL(request.url).searchParams), ...(await route.params) };
    const { query, error } = readQuery(schema, given);
    if (error !== undefined) return problemFrom(new RatchetError("invalid", "bad-request", error));
    const response = await handle(query, viewer).catch(problemFrom);
    response.headers.set("cache-control", "no-store");
    return response;
  };
}

export function attachment(name: string, type: string, body: BodyInit): Response {
  return new Response(body, {
    headers: { "content-type": type, "content-disposition": `attachment; filename="${name}"` },
  });
}
