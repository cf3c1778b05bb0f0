import { and, desc, eq, sql } from "drizzle-orm";
import { z } from "zod";
import { apiTokens, people, tokenRoles } from "@/db/schema/auth";
import type { Context } from "@/lib/features/feature";
import type { Actor, Role } from "@/lib/platform/actor";
import { audit } from "@/lib/platform/audit";
import { within } from "@/lib/platform/durations";
import { RatchetError } from "@/lib/platform/errors";
import { transact } from "@/lib/platform/platform";
import { storable } from "@/lib/platform/storable";
import { hashOf, randomSecret } from "./credentials";
import { withMaker } from "./people";

export const newTokenSchema = z.object({
  name: z.string().trim().max(60, "must have at most 60 characters").transform(storable),
  role: z.enum(tokenRoles),
});

export interface ApiToken extends Omit<typeof apiTokens.$inferSelect, "hash"> {
  /** Whoever made it is no longer an admin, and may still have a copy. */
  orphaned: boolean;
}

/** Returns the token. Only its hash is kept, so it cannot be shown again. */
export function createToken(
  context: Context,
  actor: Actor,
  { name, role }: z.infer<typeof newTokenSchema>,
): Promise<string> {
  const token = TOKEN_PREFIX + randomSecret();
  return transact(context, async (tx) => {
    const made = await tx
      .insert(apiTokens)
      .values({ name, role, hash: hashOf(token), ending: token.slice(-4), madeBy: actor.name })
      .onConflictDoNothing()
      .returning({ id: apiTokens.id });
    if (made.length === 0) throw new RatchetError("conflict", "known-token", "Another token has that name.");
    await audit(tx, actor, `Made a token with the role ${role}`, `“${name}”`);
    return token;
  });
}

export function listTokens({ db }: Context): Promise<ApiToken[]> {
  const { id, name, role, ending, createdAt, lastUsedAt, madeBy } = apiTokens;
  const orphaned = sql<boolean>`${madeBy} is not null and ${people.id} is null`;
  return db
    .select({ id, name, role, ending, createdAt, lastUsedAt, madeBy, orphaned })
    .from(apiTokens)
    .leftJoin(people, and(eq(people.email, madeBy), eq(people.role, "admin")))
    .orderBy(desc(id));
}

export function revokeToken(context: Context, actor: Actor, id: number): Promise<void> {
  return transact(context, async (tx) => {
    const [token] = await tx.delete(apiTokens).where(eq(apiTokens.id, id)).returning();
    if (!token) throw new RatchetError("not-found", "no-such-token", "That token has been revoked already.");
    await audit(tx, actor, `Revoked a token with the role ${token.role}`, withMaker(`“${token.name}”`, token));
  });
}

const TOKEN_PREFIX = "ratchet_";

/** A forwarder must hear in good time that the database is away. */
const LOOKUP_DEADLINE_MS = 3000;

/** Whose token an `Authorization` header holds. The one in the settings costs no query. */
export async function authenticateToken(context: Context, authorization: string | null): Promise<Actor> {
  const token = authorization?.match(/^Bearer +(\S.*)$/i)?.[1];
  if (!token) throw new RatchetError("unauthorized", "no-token", "Send an API token: Authorization: Bearer TOKEN.");

  // Hashes are compared, so the time that it takes says nothing of the token.
  const hash = hashOf(token);
  const configured = context.settings.RATCHET_API_TOKEN;
  if (configured && hash === hashOf(configured)) return { name: "RATCHET_API_TOKEN", role: "admin" };

  const stored = token.startsWith(TOKEN_PREFIX) && (await within(LOOKUP_DEADLINE_MS, findStored(context, hash)));
  if (!stored) throw new RatchetError("unauthorized", "bad-token", "The API token is unknown, or has been revoked.");
  return { name: `Token “${stored.name}”`, role: stored.role };
}

async function findStored({ db }: Context, hash: string): Promise<{ name: string; role: Role } | undefined> {
  const [token] = await db.execute<{ name: string; role: Role }>(sql`
    with noted as (
      update ${apiTokens} set last_used_at = now()
      where hash = ${hash} and coalesce(last_used_at < now() - interval '1 minute', true))
    select name, role from ${apiTokens} where hash = ${hash}`);
  return token;
}
