import type { ReactNode } from "react";
import { ConsentBadge, DoubtNote, statusInWords } from "@/app/(console)/opt-outs/consent-badge";
import { refusal } from "@/app/(console)/refusal";
import { hrefOf } from "@/app/query";
import { Card } from "@/app/ui/card";
import { Link } from "@/app/ui/link";
import { Time } from "@/app/ui/time";
import { emailTypeNamer } from "@/lib/features/consent/email-types";
import { type Consent, getContactConsent } from "@/lib/features/consent/get-consent";
import type { Context } from "@/lib/features/feature";
import type { LeftOut } from "@/lib/features/records/left-out";
import { OBJECT_TYPES } from "@/lib/hubspot/object-types";
import type { MirrorRecord } from "@/lib/store/get-record";
import { IdLink } from "../../../record-link";

const ROW = "flex items-start justify-between gap-3";

interface ConsentCardProps {
  context: Context;
  record: MirrorRecord;
  leftOut: LeftOut;
}

export async function ConsentCard({ context, record, leftOut }: ConsentCardProps): Promise<ReactNode> {
  if (record.objectType !== OBJECT_TYPES.contact || record.status === "erased") return null;
  const [consent, nameOf] = await Promise.all([
    getContactConsent(context, { portalId: record.portalId, contactId: record.objectId }).catch(refusal),
    emailTypeNamer(context, record.portalId),
  ]);
  if (typeof consent === "string") return <Card title="Consent">{consent}</Card>;
  const { addresses, waiting } = consent;
  const word = (optOut: Consent["optOuts"][number]): ReactNode => (
    <p key={optOut.emailType} className="mt-1 text-muted text-xs">
      {nameOf(optOut.emailType)}: {statusInWords(optOut).toLowerCase()} <Time at={optOut.changedAt} relative />
    </p>
  );

  return (
    <Card flush title="Consent" className="max-xl:order-first">
      {addresses.length + waiting.length === 0 && (
        <p className="p-4 text-muted">No address is known for this contact.</p>
      )}
      <ul className="divide-y text-[13px] *:px-4 *:py-2">
        {waiting.length > 0 && (
          <li>
            <div className={ROW}>
              <span className="font-medium">At an address that is not known yet</span>
              <ConsentBadge mayEmail={false} optOuts={waiting} leftOut={leftOut} />
            </div>
            {waiting.map(word)}
          </li>
        )}
        {addresses.map(({ email, mayEmail, optOuts, contactId }) => {
          const owner = { ...record, objectId: contactId };
          return (
            <li key={email}>
              <div className={ROW}>
                <span className="wrap-anywhere font-medium">{email}</span>
                {(!mayEmail || waiting.length === 0) && (
                  <ConsentBadge mayEmail={mayEmail} optOuts={optOuts} leftOut={leftOut} />
                )}
              </div>
              {contactId !== record.objectId && (
                <p className="mt-1 text-muted text-xs">
                  By a merge with <IdLink record={owner} />
                </p>
              )}
              {optOuts.map(word)}
              <DoubtNote optOuts={optOuts} className="mt-2 text-xs">
                an admin can <Link href={hrefOf("/opt-outs", { portalId: record.portalId, email })}>lift it</Link>
              </DoubtNote>
            </li>
          );
        })}
      </ul>
    </Card>
  );
}
