import { writableTypes, writes, writeValues } from "@/db/schema/writes";
import type { Feature } from "@/lib/features/feature";
import { HOUR_MS } from "@/lib/platform/durations";
import { findEchoes } from "./echoes";
import { writesJob } from "./job";
import { emptySensitiveWrites, eraseWrites, exportWrites, writePruning } from "./privacy";
import { recordWritable } from "./writable";

export const writesFeature: Feature = {
  tables: [
    { tables: [writeValues, writes], erase: eraseWrites, prune: writePruning, purge: "by-portal" },
    { tables: [writableTypes], erase: "holds-no-values", prune: "kept", purge: "kept" },
  ],
  jobs: [writesJob],
  chores: [
    { name: "record-writable", everyMs: 60_000, run: recordWritable },
    { name: "empty-sensitive-writes", everyMs: HOUR_MS, run: emptySensitiveWrites },
  ],
  afterLog: findEchoes,
  exportPerson: exportWrites,
};
