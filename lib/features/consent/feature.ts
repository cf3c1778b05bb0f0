import {
  addressLookups,
  addressWords,
  consentSettings,
  consents,
  mergedContacts,
  optOuts,
  placedWords,
  privacyDeletions,
  rivalMailboxes,
} from "@/db/schema/consent";
import { unsubscribes } from "@/db/schema/writes";
import type { Feature } from "@/lib/features/feature";
import { followFaults } from "./faulty-items";
import { followConsent } from "./follow-changes";
import { addressesJob, consentChore } from "./lookup-job";
import { eraseConsent, exportConsent } from "./privacy";
import { emailOptOut, newsletterOptOut } from "./processors";
import { unsubscribesJob } from "./unsubscribes";
import { findWaitingOptOuts } from "./waiting";

export const consentFeature: Feature = {
  tables: [
    {
      tables: [optOuts, addressWords, placedWords, consents, addressLookups, unsubscribes],
      erase: eraseConsent,
      prune: "kept",
      purge: "by-portal",
    },
    {
      tables: [mergedContacts, privacyDeletions, rivalMailboxes],
      erase: "holds-no-values",
      prune: "kept",
      purge: "by-portal",
    },
    { tables: [consentSettings], erase: "holds-no-values", prune: "kept", purge: "kept" },
  ],
  jobs: [addressesJob, unsubscribesJob],
  chores: [consentChore],
  watches: [{ kind: "opt-outs-waiting", find: findWaitingOptOuts }],
  processors: (settings) => [newsletterOptOut(settings), emailOptOut(settings)],
  afterMirror: (tx, _, written) => followConsent(tx, written),
  afterBatches: followFaults,
  exportPerson: exportConsent,
};
