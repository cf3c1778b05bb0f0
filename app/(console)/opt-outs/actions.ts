"use server";

import { z } from "zod";
import { action, editAction } from "@/app/action";
import { addLifts, pastedAddressSchema, typeOrBrandSchema } from "@/lib/features/consent/address-words";
import { optedOutAt } from "@/lib/features/consent/get-consent";
import { importList } from "@/lib/features/consent/import-list";
import { readList } from "@/lib/features/consent/read-list";
import { hubspotIdSchema } from "@/lib/hubspot/ids";

const uploadSchema = z.object({ file: z.file(), portalId: hubspotIdSchema, emailType: typeOrBrandSchema.optional() });

export const upload = action("admin", uploadSchema, async ({ file, ...target }, { context, actor }) => {
  const list = await readList(new Uint8Array(await file.arrayBuffer()));
  const { summary, notes } = await importList(context, actor, list, target);
  return { report: { tone: list.noAddress.length > 0 ? "warn" : "good", title: summary, lines: notes } };
});

const liftSchema = z.object({ portalId: hubspotIdSchema, email: pastedAddressSchema, emailType: typeOrBrandSchema });

export const lift = editAction(
  "admin",
  liftSchema,
  async ({ portalId, email, emailType, version }, { context, actor }) => {
    await addLifts(context, actor, portalId, { emails: [email], emailType, version });
    return (await optedOutAt(context, portalId, email, emailType))
      ? "The lift is recorded, but the opt-out stands while a contact with this address has it in HubSpot."
      : "Lifted.";
  },
);
