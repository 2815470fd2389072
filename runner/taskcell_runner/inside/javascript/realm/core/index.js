// The first code to run in every context. It runs once per task, so it does as little as it can.
import { connect, raise } from "./bridge.js";
import { formatStack } from "./errors.js";
import { defineGlobals } from "./globals.js";
import { harden } from "./harden.js";
import { load, provide } from "./lazy.js";
import { definePolyfills } from "./polyfills.js";
import * as shared from "./shared.js";
import { abort, start, step, trackRejection } from "./task.js";

/** @typedef {ReturnType<typeof prepare>} Controls */

/**
 * @param {unknown} _referrer
 * @param {string} specifier
 */
async function importModule(_referrer, specifier) {
  const exports = load("require").require(specifier);
  return { ...exports, default: exports };
}

/**
 * Readies the context, and returns the functions by which the host drives it.
 * @param {import("./bridge.js").Bridge} bridge
 */
export function prepare(bridge) {
  connect(bridge);
  provide("#core", shared);
  harden();
  definePolyfills();
  defineGlobals();
  return { start, step, raise, abort, importModule, formatStack, trackRejection };
}
