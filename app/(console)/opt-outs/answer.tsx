import type { ReactNode } from "react";
import { z } from "zod";
import { refusal } from "@/app/(console)/refusal";
import { hrefOf, readQuery, type SearchParams } from "@/app/query";
import type { Viewer } from "@/app/session";
import { ActionForm } from "@/app/ui/action-form";
import { Card } from "@/app/ui/card";
import { Link } from "@/app/ui/link";
import { Notice } from "@/app/ui/notice";
import { Table } from "@/app/ui/table";
import { pastedAddressSchema, wholeAddressSchema } from "@/lib/features/consent/address-words";
import { emailTypeNamer } from "@/lib/features/consent/email-types";
import { getConsent } from "@/lib/features/consent/get-consent";
import { findLeftOut } from "@/lib/features/records/left-out";
import { hubspotIdSchema } from "@/lib/hubspot/ids";
import { When } from "../notifications/parts";
import { LeftOutNotice } from "../records/left-out-notice";
import { lift } from "./actions";
import { ConsentBadge, DoubtNote, statusInWords } from "./consent-badge";

const questionSchema = z.object({
  portalId: hubspotIdSchema,
  email: pastedAddressSchema.pipe(wholeAddressSchema),
});

/** Whether the address in the query string has opted out, and of what. */
export async function Answer({ context, isAdmin, given }: Viewer & { given: SearchParams }): Promise<ReactNode> {
  const { query, error } = readQuery(questionSchema, given);
  if (!query) return <Notice tone="bad">{error}</Notice>;
  const { portalId, email } = query;
  const consents = await getConsent(context, portalId, [email]).catch(refusal);
  if (typeof consents === "string") return <Notice tone="bad">{consents}</Notice>;
  const [nameOf, leftOut] = await Promise.all([emailTypeNamer(context, portalId), findLeftOut(context, query)]);

  const cards = consents.map(({ mayEmail, optOuts }) => (
    <Card
      flush
      key={email}
      title={email}
      description={
        <>
          In portal {portalId}. <Link href={hrefOf("/search", { q: email })}>Find the contact</Link>
        </>
      }
      actions={<ConsentBadge mayEmail={mayEmail} optOuts={optOuts} leftOut={leftOut} />}
    >
      <Table
        label="Opt-outs of this address"
        rows={optOuts}
        rowKey={({ emailType }) => emailType}
        columns={[
          { header: "Email type", cell: ({ emailType }) => nameOf(emailType) },
          { header: "Status", cell: statusInWords },
          { header: "Since", cell: ({ changedAt }) => <When at={changedAt} /> },
          isAdmin && {
            header: "Lift",
            hideHeader: true,
            right: true,
            cell: ({ emailType, optedOut, changedAt, inDoubt }) =>
              optedOut && (
                <ActionForm
                  action={lift}
                  submit="Lift"
                  values={{ portalId, email, emailType }}
                  version={Date.parse(changedAt)}
                  confirm={`Lift it only if ${email} ${inDoubt ? "has not opted out in HubSpot" : "has asked for mail again"}. This goes in the audit log, and changes nothing in HubSpot.`}
                  small
                />
              ),
          },
        ]}
        empty={<p className="p-4 text-muted">Ratchet knows of no opt-out at this address.</p>}
      />
      <DoubtNote optOuts={optOuts} className="border-t p-4">
        {isAdmin ? "lift it" : "an admin can lift it here"}
      </DoubtNote>
    </Card>
  ));
  return (
    <>
      <LeftOutNotice {...leftOut} />
      {cards}
    </>
  );
}
