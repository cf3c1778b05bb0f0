import { randomUUID } from "node:crypto";
import { hashPassword } from "better-auth/crypto";
import { eq, inArray, isNull, or, sql } from "drizzle-orm";
import type { Queryable } from "@/db/client";
import { credentials, invitations, people, sessions } from "@/db/schema/auth";
import type { Context } from "@/lib/features/feature";
import type { PersonRole } from "@/lib/platform/actor";
import { RatchetError } from "@/lib/platform/errors";
import type { Transaction } from "@/lib/platform/platform";
import { lockNamed, transact } from "@/lib/platform/platform";
import type { Credentials } from "./credentials";
import { forgetTries } from "./sign-in-tries";

export interface Person {
  email: string;
  role: PersonRole;
  barred: boolean;
  hasSignedOn: boolean;
  createdAt: Date;
  /** When their role or their bar last changed. */
  updatedAt: Date;
}

const { email, role, barred, createdAt, updatedAt } = people;
const personColumns = {
  email,
  role,
  barred,
  hasSignedOn: sql<boolean>`${people.signOnId} is not null`,
  createdAt,
  updatedAt,
};

export function listPeople({ db }: { db: Queryable }): Promise<Person[]> {
  return db.select(personColumns).from(people).orderBy(people.email);
}

export async function findPerson(db: Queryable, email: string): Promise<Person | undefined> {
  const [person] = await db.select(personColumns).from(people).where(eq(people.email, email));
  return person;
}

/** Someone who may sign in. */
export async function getPerson(db: Queryable, email: string): Promise<Person> {
  const person = await findPerson(db, email);
  if (!person) throw new RatchetError("not-found", "no-such-user", "Nobody here has that email address.");
  assertNotBarred(person);
  return person;
}

export function assertNotBarred({ barred }: Person): void {
  if (barred)
    throw new RatchetError("conflict", "barred", "That person is barred. An admin can lift the bar in the console.");
}

export async function hasPassword(db: Queryable, email: string): Promise<boolean> {
  const found = await db
    .select({ id: people.id })
    .from(people)
    .innerJoin(credentials, eq(credentials.userId, people.id))
    .where(eq(people.email, email));
  return found.length > 0;
}

export async function hasAdmin(db: Queryable): Promise<boolean> {
  return (await db.$count(people, eq(people.role, "admin"))) > 0;
}

/** One change to people at a time, so that two admins cannot remove each other, nor two people use one link. */
export function changingPeople<Result>(
  context: Context,
  change: (tx: Transaction) => Promise<Result>,
): Promise<Result> {
  return transact(context, async (tx) => {
    await lockNamed(tx, "people");
    return change(tx);
  });
}

/** Adds a person with this role, or gives a known one a new password and signs them out. It uses up their links. */
export async function savePerson(tx: Transaction, { email, password }: Credentials, role: PersonRole): Promise<void> {
  const [known] = await tx.select({ id: people.id }).from(people).where(eq(people.email, email));
  const id = known?.id ?? randomUUID();
  if (!known) await tx.insert(people).values({ id, email, name: email, role });
  const hash = await hashPassword(password);
  await tx
    .insert(credentials)
    .values({ id, userId: id, accountId: id, providerId: "credential", password: hash })
    .onConflictDoUpdate({ target: credentials.id, set: { password: hash, updatedAt: sql`now()` } });
  await tx.delete(sessions).where(eq(sessions.userId, id));
  await tx
    .delete(invitations)
    .where(or(eq(invitations.email, email), role === "admin" ? isNull(invitations.email) : undefined));
  await forgetTries(tx, email);
}

/** Ends their sessions, their password and their link. */
export async function endAccess(tx: Transaction, email: string): Promise<void> {
  const them = tx.select({ id: people.id }).from(people).where(eq(people.email, email));
  await tx.delete(sessions).where(inArray(sessions.userId, them));
  await tx.delete(credentials).where(inArray(credentials.userId, them));
  await tx.delete(invitations).where(eq(invitations.email, email));
}

/** A link or a token, as the audit log names it. */
export function withMaker(name: string, { madeBy }: { madeBy: string | null }): string {
  return madeBy ? `${name}, made by ${madeBy}` : name;
}
