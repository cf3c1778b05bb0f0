// For tests of what happens within or after some time, which must end the same however busy the machine is.
import { syncBuiltinESMExports } from "node:module";
import timers from "node:timers/promises";
import { onTestFinished, vi } from "vitest";
import * as locks from "@/lib/store/locks";
import { eventually } from "./wait";

/** Step 1 takes a list that needs over 400 ms for a slow one. Now only a list with `slowPortal` in it can be. */
export function liftAllowance({ slowPortal } = {}) {
  const { limitWaits, tryLockMirror } = locks;
  const clock = vi.spyOn(Date, "now").mockReturnValue(Date.now());
  const locking = vi.spyOn(locks, "tryLockMirror").mockImplementation((tx, portalIds) => {
    if (!portalIds.includes(slowPortal)) limitWaits(tx, {});
    return tryLockMirror(tx, portalIds);
  });
  onTestFinished(() => [clock, locking].forEach((spy) => void spy.mockRestore()));
}

/** Each sleep of one of these lengths lasts until the test ends it. One that can be aborted is left alone. */
export function holdSleeps(...lengths) {
  const sleep = timers.setTimeout;
  const sleepers = [];
  const spy = vi.spyOn(timers, "setTimeout").mockImplementation((ms, value, options) => {
    if (!lengths.includes(ms) || options?.signal) return sleep(ms, value, options);
    return new Promise((wake) => sleepers.push({ ms, wake }));
  });
  syncBuiltinESMExports();

  /** Waits until something sleeps for `ms`. */
  const begun = (ms) => eventually(() => sleepers.find((sleeper) => sleeper.ms === ms));
  return {
    begun,
    async end(ms) {
      const sleeper = await begun(ms);
      sleepers.splice(sleepers.indexOf(sleeper), 1);
      sleeper.wake();
    },
    /** Ends them all, and lets later ones take their time. */
    release() {
      spy.mockRestore();
      syncBuiltinESMExports();
      for (const { wake } of sleepers.splice(0)) wake();
    },
  };
}
