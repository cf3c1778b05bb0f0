/** What `import "hubspot-ratchet"` gives. It opens nothing and starts nothing. */
export { rowsOf } from "@/db/fragments";
export { defineConfig, type GivenConfig, type GivenObject } from "@/lib/config/config";
export type {
  Ending,
  Processing,
  Processor,
  ProcessorTransaction as Transaction,
  Reading,
  Run,
  Subscription,
  Write,
} from "@/lib/config/processor";
export { defineProcessor, skip, wait } from "@/lib/config/processor";
export { sql } from "@/lib/config/sql";
export type { HubSpot } from "@/lib/hubspot/reads";
export type { MirrorRecord } from "@/lib/store/get-record";
export type { Notification, NotificationOf } from "@/lib/store/notification";
