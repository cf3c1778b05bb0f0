import type { ReactNode } from "react";
import { Badge } from "@/app/ui/badge";
import type { Consent } from "@/lib/features/consent/get-consent";
import type { LeftOut } from "@/lib/features/records/left-out";

type Answer = Pick<Consent, "mayEmail" | "optOuts">;
type DoubtNoteProps = Pick<Consent, "optOuts"> & { className: string; children: ReactNode };

export function statusInWords({ optedOut, inDoubt }: Consent["optOuts"][number]): string {
  if (inDoubt) return "May have opted out";
  return optedOut ? "Opted out" : "Lifted";
}

/** Green only if no opt-out can be on its way. */
export function ConsentBadge({ mayEmail, optOuts, leftOut }: Answer & { leftOut: LeftOut }): ReactNode {
  if (!mayEmail) {
    const isInDoubt =
      optOuts.some(({ inDoubt }) => inDoubt) && optOuts.every(({ optedOut, inDoubt }) => inDoubt || !optedOut);
    return <Badge tone="warn">{isInDoubt ? "May have opted out" : "Opted out"}</Badge>;
  }
  const isWhole = leftOut.batchIds.length === 0 && !leftOut.isBehind;
  return isWhole ? <Badge tone="good">No opt-out</Badge> : <Badge>None known yet</Badge>;
}

/** Says what "may have opted out" means for mail, and how to settle it. `children` tell where to lift it. */
export function DoubtNote({ optOuts, className, children }: DoubtNoteProps): ReactNode {
  if (!optOuts.some(({ inDoubt }) => inDoubt)) return null;
  return (
    <p className={className}>
      Ratchet could not take in a change from HubSpot that may be an opt-out or an erasure, so it counts as an opt-out.
      Check the contact in HubSpot. If neither happened there, {children}.
    </p>
  );
}
