// A script's `require`: a few harmless modules, and the npm packages that the operator allows.
import { ask, createError, load, moduleDenial } from "#core";

/** @typedef {{ exports: unknown, id: string, filename: string }} Module */

/** @type {Map<string, () => unknown>} */
const BUILT_IN = new Map(
  Object.entries({
    assert: () => load("node/assert").default,
    "assert/strict": () => load("node/assert").default.strict,
    buffer: () => asCommonJs("buffer"),
    crypto: () => asCommonJs("crypto"),
    events: () => load("node/events").default,
    jmespath: () => load("jmespath"),
    luxon: () => load("luxon"),
    path: () => load("node/path").default,
    querystring: () => asCommonJs("node/querystring"),
    stream: () => load("node/stream").default,
    string_decoder: () => asCommonJs("node/string_decoder"),
    timers: () => asCommonJs("timers"),
    "timers/promises": () => load("timers").promises,
    url: () => load("node/url").default,
    util: () => load("node/util").default,
    "util/types": () => load("node/types").default,
    zlib: () => load("node/zlib").default,
  }),
);

/** @type {Map<string, Module>} */
const modules = new Map();

/** @type {Map<string, object>} */
const copies = new Map();

/**
 * A bundle's exports are read-only and marked `__esModule`, so compiled packages would look for a
 * `default` among them.
 * @param {string} bundle
 */
function asCommonJs(bundle) {
  if (!copies.has(bundle)) copies.set(bundle, { ...load(bundle) });
  return copies.get(bundle);
}

/** @param {string} request */
const withoutScheme = (request) => (request.startsWith("node:") ? request.slice(5) : request);

/** @param {string} name */
function refusal(name) {
  const error = createError("PermissionError", `cannot load '${name}': ${moduleDenial(name)}`);
  return Object.assign(error, { code: "MODULE_NOT_FOUND" });
}

/** @param {unknown} request */
export function require(request) {
  if (typeof request !== "string") throw new TypeError("require needs the name of a module");
  const file = ask("resolvePackage", request);
  if (file) return loadFile(file);
  const name = withoutScheme(request);
  const builtIn = BUILT_IN.get(name);
  if (!builtIn) throw refusal(name);
  return builtIn();
}

/** @param {string} file */
function loadFile(file) {
  let module = modules.get(file);
  if (!module) {
    module = { exports: {}, id: file, filename: file };
    modules.set(file, module);
    try {
      const folder = file.slice(0, file.lastIndexOf("/"));
      const { exports } = module;
      const run = ask("module", file)(asCommonJs("node/process"));
      run.call(exports, exports, requireFrom(file), module, file, folder);
    } catch (error) {
      modules.delete(file);
      throw error;
    }
  }
  return module.exports;
}

/** @param {string} parent */
function requireFrom(parent) {
  return (/** @type {string} */ request) => {
    // Node's HTTP client as a package. It cannot even load without sockets, and cheerio imports it.
    if (request === "undici") return refusedOnUse(request);
    const found = ask("resolveDependency", request, parent);
    return found.startsWith("/") ? loadFile(found) : nodeModule(found);
  };
}

/**
 * One of Node's modules, as a package gets it.
 * @param {string} request
 */
export function nodeModule(request) {
  const name = withoutScheme(request);
  if (name === "process") return asCommonJs("node/process");
  return BUILT_IN.get(name)?.() ?? refusedOnUse(name);
}

/**
 * Packages often import `fs` or `http` for one feature, and their other features should still work.
 * @param {string} name
 * @returns {Function}
 */
function refusedOnUse(name) {
  function refuse() {
    throw refusal(name);
  }
  return new Proxy(refuse, {
    get(target, key) {
      const probed = typeof key === "symbol" || key === "then" || key === "__esModule";
      return probed || key in target ? Reflect.get(target, key) : refusedOnUse(name);
    },
  });
}
