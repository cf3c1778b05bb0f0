import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { type Config, NO_CONFIG } from "@/lib/config/config";
import { parseConfig } from "@/lib/config/parse-config";
import * as publicEntry from "@/lib/index";
import { isRatchetError, RatchetError } from "@/lib/platform/errors";
import { framesOf, keepSourceMap } from "@/lib/platform/frames";
import type { Environment } from "@/lib/platform/settings";

export const CONFIG_FILE = "ratchet.config.ts";

declare global {
  // The command loads the config once, and hands it to the app, which Next.js gives modules of its own.
  var ratchetConfig: Config | undefined;
}

/** The config's path, if there is to be one. */
function findConfig({ RATCHET_CONFIG: named }: Environment): string | undefined {
  if (named === "none") return undefined;
  const file = resolve(/* turbopackIgnore: true */ named ?? CONFIG_FILE);
  if (existsSync(/* turbopackIgnore: true */ file)) return file;
  if (named) throw new RatchetError("invalid", "invalid-config", `RATCHET_CONFIG: there is no file ${file}.`);
  return undefined;
}

/** Runs the user's config, and checks what it exports. */
export async function loadConfig(environment: Environment): Promise<Config> {
  const file = findConfig(environment);
  return file ? readConfig(file, () => importTypeScript(file)) : NO_CONFIG;
}

/** Any fault, in the code or in what it exports, is thrown as `invalid-config`, with the file and the key or line. */
export async function readConfig(file: string, load: () => Promise<{ default?: unknown }>): Promise<Config> {
  const refuse = (...lines: string[]): never => {
    const cause = lines.join("\nat ").replaceAll("\n", "\n  ");
    throw new RatchetError("invalid", "invalid-config", `${file} cannot be used.\n  ${cause}`);
  };
  const exported = await load().catch((error: unknown) => refuse(causeOf(error), ...usersFrames(error)));
  if (!("default" in exported)) refuse("It must end with: export default defineConfig({ … });");
  try {
    return parseConfig(exported.default);
  } catch (error) {
    return refuse(causeOf(error));
  }
}

/** Nothing has been read from the database yet, so the message can be printed whole. */
function causeOf(error: unknown): string {
  return isRatchetError(error) ? error.message : String(error);
}

function usersFrames(error: unknown): string[] {
  const frames = framesOf(error);
  const loader = frames.findIndex((frame) => /(^|\/)(jiti\/|lib\/load-config\.ts)/.test(frame));
  return loader < 0 ? frames : frames.slice(0, loader);
}

async function importTypeScript(file: string): Promise<{ default?: unknown }> {
  // Left out of the app's build: it cannot be bundled, and a host that has only the build never gets here.
  const { createJiti } = await import(/* turbopackIgnore: true */ "jiti");
  // Its cache would be code that is run from a folder in which other users can write.
  const compiler = createJiti(file, { fsCache: false });
  const jiti = createJiti(file, {
    fsCache: false,
    sourceMaps: true,
    tsconfigPaths: true,
    jsx: { runtime: "automatic" },
    // So a config needs no packages beside it, as in a container, and always meets the version that runs it.
    virtualModules: { "hubspot-ratchet": publicEntry },
    transform(options) {
      const code = compiler.transform(options);
      const map = /sourceMappingURL=data:.*;base64,(\S+)\s*$/.exec(code)?.[1];
      if (map && options.filename) keepSourceMap(options.filename, Buffer.from(map, "base64").toString());
      return { code };
    },
  });
  return jiti.import(file);
}
