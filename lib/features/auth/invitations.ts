import { and, eq, gt, isNotNull, lte, or, sql } from "drizzle-orm";
import type { Queryable } from "@/db/client";
import { milliseconds } from "@/db/fragments";
import { invitations, people } from "@/db/schema/auth";
import type { Context } from "@/lib/features/feature";
import type { Actor, PersonRole } from "@/lib/platform/actor";
import { audit } from "@/lib/platform/audit";
import { HOUR_MS } from "@/lib/platform/durations";
import { RatchetError } from "@/lib/platform/errors";
import type { Transaction } from "@/lib/platform/platform";
import { linkTo } from "@/lib/platform/settings";
import type { Credentials } from "./credentials";
import { hashOf, randomSecret } from "./credentials";
import { assertPasswordsOn } from "./passwords";
import { assertNotBarred, changingPeople, findPerson, getPerson, savePerson, withMaker } from "./people";

export const LINK_HOURS = 24;

export type Invitation = Omit<typeof invitations.$inferSelect, "hash">;

const { id, email, role, expiresAt, madeBy } = invitations;
const invitationColumns = { id, email, role, expiresAt, madeBy };
const isLive = gt(invitations.expiresAt, sql`now()`);

/** Returns a one-time link, to pass on to them. */
export function invite(context: Context, actor: Actor, person: { email: string; role: PersonRole }): Promise<string> {
  return changingPeople(context, async (tx) => {
    await assertMayMakeLinks(context, tx, actor);
    const known = await findPerson(tx, person.email);
    if (known) {
      assertNotBarred(known);
      throw new RatchetError(
        "conflict",
        "known-person",
        "That address can sign in already. Reset its password instead.",
      );
    }
    await audit(tx, actor, `Invited a person as ${person.role}`, person.email);
    return createLink(context, tx, { ...person, madeBy: actor.name });
  });
}

/** Returns a one-time link to choose a new password. The old one works until then. */
export function resetPassword(context: Context, actor: Actor, email: string): Promise<string> {
  return changingPeople(context, async (tx) => {
    await assertMayMakeLinks(context, tx, actor);
    const { role } = await getPerson(tx, email);
    await audit(tx, actor, "Made a link to reset a password", email);
    return createLink(context, tx, { email, role, madeBy: actor.name });
  });
}

/** A link signs in whoever opens it. With passwords off, that is kept for the command line, as the way back in. */
async function assertMayMakeLinks(context: Context, tx: Transaction, actor: Actor): Promise<void> {
  if (await findPerson(tx, actor.name)) await assertPasswordsOn(context, tx);
}

/** An earlier link for the same address stops working. */
export async function createLink(
  { settings }: Context,
  tx: Transaction,
  { email, role, madeBy }: Pick<Invitation, "email" | "role" | "madeBy">,
): Promise<string> {
  const secret = randomSecret();
  const replaced = email === null ? undefined : eq(invitations.email, email);
  await tx.delete(invitations).where(or(lte(invitations.expiresAt, sql`now()`), replaced));
  const expiresAt = sql`now() + ${milliseconds(LINK_HOURS * HOUR_MS)}`;
  await tx.insert(invitations).values({ hash: hashOf(secret), email, role, expiresAt, madeBy });
  return linkTo(settings, `/join/${secret}`);
}

export async function findInvitation(db: Queryable, secret: string): Promise<Invitation | undefined> {
  const [invitation] = await db
    .select(invitationColumns)
    .from(invitations)
    .where(and(eq(invitations.hash, hashOf(secret)), isLive));
  return invitation;
}

/** Uses up a link, and returns the credentials that now work. Only the first admin's link takes the given address. */
export function acceptInvitation(context: Context, secret: string, given: Credentials): Promise<Credentials> {
  return changingPeople(context, async (tx) => {
    const invitation = await findInvitation(tx, secret);
    if (!invitation) throw new RatchetError("not-found", "dead-link", "This link has been used, or has expired.");
    const chosen = { email: invitation.email ?? given.email, password: given.password };
    const known = await findPerson(tx, chosen.email);
    if (known && !invitation.email) throw new RatchetError("conflict", "known-person", "That address is taken.");
    const { role } = known ?? invitation;
    await savePerson(tx, chosen, role);
    // The way back for an admin whose account at the provider was made anew.
    await tx.update(people).set({ signOnId: null }).where(eq(people.email, chosen.email));
    await audit(tx, { name: chosen.email, role }, known ? "Chose a new password" : `Joined as ${role}`, chosen.email);
    return chosen;
  });
}

/** Uses up the link that is open for an address, and returns its role. */
export async function takeInvitedRole(tx: Transaction, address: string): Promise<PersonRole | undefined> {
  const [link] = await tx
    .delete(invitations)
    .where(and(eq(email, address), isLive))
    .returning({ role });
  return link?.role;
}

export function listInvitations({ db }: Context): Promise<Invitation[]> {
  return db
    .select(invitationColumns)
    .from(invitations)
    .where(and(isLive, isNotNull(email)))
    .orderBy(email);
}

/** By its id, so that an old page cannot withdraw a later link for the same address. */
export function withdrawInvitation(context: Context, actor: Actor, linkId: number): Promise<void> {
  return changingPeople(context, async (tx) => {
    const [link] = await tx.delete(invitations).where(eq(id, linkId)).returning();
    if (!link?.email) throw new RatchetError("not-found", "dead-link", "That link is no longer open.");
    await audit(tx, actor, `Withdrew a link with the role ${link.role}`, withMaker(link.email, link));
  });
}
