import { alertMessages, alerts, channels, episodes } from "@/db/schema/alerts";
import type { Feature } from "@/lib/features/feature";
import { messagesJob } from "./job";
import { isAboutPortal } from "./list-alerts";
import { watch, watchSecrets } from "./watch";

export const alertsFeature: Feature = {
  tables: [
    // An episode refers to its alert, so it goes first. An alert takes its messages with it.
    { tables: [episodes, alerts], erase: "holds-no-values", prune: "kept", purge: { where: isAboutPortal } },
    { tables: [channels, alertMessages], erase: "holds-no-values", prune: "kept", purge: "kept" },
  ],
  jobs: [messagesJob],
  chores: [{ name: "watch", everyMs: 30_000, run: watch }],
  watches: [watchSecrets(async ({ db }) => (await db.select().from(channels)).map((row) => row.settings))],
};
