// Preloaded into the tests' commands, so that each file of Next.js and of the build is compiled once and not at every
// start. It stands in for NODE_COMPILE_CACHE, which Node 20 does not have.
const { hash } = require("node:crypto");
const { existsSync, mkdirSync, readFileSync, renameSync, writeFileSync } = require("node:fs");
const Module = require("node:module");
const { dirname, join } = require("node:path");
const { cachedDataVersionTag } = require("node:v8");
const { Script } = require("node:vm");

const FOLDER = join(__dirname, "../../node_modules/.cache/ratchet-tests");
const pathOf = (digest) => join(FOLDER, `${digest}-${cachedDataVersionTag()}`);
const uncached = new Map();

const compile = Module.prototype._compile;
Module.prototype._compile = function (source, filename, format) {
  // Code that comes from the cache cannot call `import()`.
  if (format === "module" || /^#!|\bimport\(/.test(source)) return compile.call(this, source, filename, format);
  const digest = hash("sha1", source);
  const cachedData = existsSync(pathOf(digest)) ? readFileSync(pathOf(digest)) : undefined;
  const script = new Script(`(function (exports, require, module, __filename, __dirname) {\n${source}\n})`, {
    filename,
    lineOffset: -1,
    cachedData,
  });
  if (!cachedData) uncached.set(digest, script);
  const load = script.runInThisContext();
  return load.call(this.exports, this.exports, Module.createRequire(filename), this, filename, dirname(filename));
};

// V8 compiles a function at its first call, so the end is when there is most to keep.
process.on("exit", () => {
  mkdirSync(FOLDER, { recursive: true });
  const draft = join(FOLDER, `draft-${process.pid}`);
  for (const [digest, script] of uncached) {
    writeFileSync(draft, script.createCachedData());
    renameSync(draft, pathOf(digest));
  }
});
