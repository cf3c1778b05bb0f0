import { basename } from "node:path";
import { defineConfig } from "vitest/config";
import { BaseSequencer, type TestSpecification } from "vitest/node";

/** These mostly wait, for leases, time-outs and other programs. Vitest, which goes by size, would leave some for last. */
const WAITING = [
  "package",
  "faults-database",
  "inngest-driver",
  "faults-server",
  "demo",
  "faults-inngest",
  "private-cluster",
  "writes-any-fault",
  "relay-server",
];
const FILES_BETWEEN = 7;

/** Starts the waiting files early but apart, so that the others keep the cores busy meanwhile. */
class SpreadWaits extends BaseSequencer {
  override async sort(files: TestSpecification[]): Promise<TestSpecification[]> {
    const nameOf = ({ moduleId }: TestSpecification): string => basename(moduleId, ".test.ts");
    const sorted = await super.sort(files.filter((file) => !WAITING.includes(nameOf(file))));
    for (const [place, name] of WAITING.entries()) {
      sorted.splice(place * FILES_BETWEEN, 0, ...files.filter((file) => nameOf(file) === name));
    }
    return sorted;
  }
}

export default defineConfig({
  resolve: { alias: { "@/": `${import.meta.dirname}/` } },
  test: {
    include: ["tests/**/*.test.ts"],
    globalSetup: "tests/support/global-setup.ts",
    // Only a test that hangs should meet these, however busy the machine is.
    testTimeout: 240_000,
    hookTimeout: 90_000,
    expect: { poll: { timeout: 60_000 } },
    // Twice the cores that it is sized for, since a test spends about half its time waiting.
    maxWorkers: 4,
    // A worker loads the product once, so a test puts back whatever global it changes.
    isolate: false,
    sequence: { sequencer: SpreadWaits },
  },
});
