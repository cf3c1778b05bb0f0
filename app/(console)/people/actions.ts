"use server";

import { z } from "zod";
import { action } from "@/app/action";
import type { Success } from "@/app/ui/action-form";
import { personRoles } from "@/db/schema/auth";
import { emailSchema } from "@/lib/features/auth/credentials";
import { invite, LINK_HOURS, resetPassword, withdrawInvitation } from "@/lib/features/auth/invitations";
import { turnPasswordsOff, turnPasswordsOn } from "@/lib/features/auth/passwords";
import { changeRole, liftBar, removePerson } from "@/lib/features/auth/roles";
import { createToken, newTokenSchema, revokeToken } from "@/lib/features/auth/tokens";
import { idParams } from "@/lib/platform/schemas";

const person = z.object({ email: emailSchema });
const role = z.enum(personRoles);
const shownPerson = person.extend({ updatedAt: z.coerce.date() });

function showLink(email: string, value: string): Success {
  const note = `Send it to them yourself. It works once, for ${LINK_HOURS} hours, and is not shown again.`;
  return { reveal: { label: `Link for ${email}`, value, note } };
}

export const inviteAction = action("admin", person.extend({ role }), async (input, { context, actor }) =>
  showLink(input.email, await invite(context, actor, input)),
);

export const resetPasswordAction = action("admin", person, async ({ email }, { context, actor }) =>
  showLink(email, await resetPassword(context, actor, email)),
);

export const withdrawAction = action("admin", idParams, async ({ id }, { context, actor }) => {
  await withdrawInvitation(context, actor, id);
  return "The link no longer works.";
});

export const changeRoleAction = action(
  "admin",
  shownPerson.extend({ role }),
  async ({ role, ...shown }, { context, actor }) => {
    await changeRole(context, actor, shown, role);
    return `${shown.email} now has the role ${role}.`;
  },
);

export const removePersonAction = action("admin", shownPerson, async (shown, { context, actor }) => {
  const outcome = await removePerson(context, actor, shown);
  return `${shown.email} is ${outcome}.`;
});

export const liftBarAction = action("admin", shownPerson, async (shown, { context, actor }) => {
  await liftBar(context, actor, shown);
  return `${shown.email} is no longer barred.`;
});

export const turnPasswordsOffAction = action("admin", z.object({}), async (_, { context, actor }) => {
  await turnPasswordsOff(context, actor);
  return "Passwords are off.";
});

export const turnPasswordsOnAction = action("admin", z.object({}), async (_, { context, actor }) => {
  await turnPasswordsOn(context, actor);
  return "Passwords are on.";
});

export const createTokenAction = action("admin", newTokenSchema, async (input, { context, actor }) => {
  const value = await createToken(context, actor, input);
  return { reveal: { label: `Token “${input.name}”`, value, note: "Copy it now. It is not shown again." } };
});

export const revokeTokenAction = action("admin", idParams, async ({ id }, { context, actor }) => {
  await revokeToken(context, actor, id);
  return "The token is revoked.";
});
