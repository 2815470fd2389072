// Static data and custom data, whose changes go to the caller when the script has ended.
import { afterScript, callNow, input, serialise } from "#core";

import { fetchOnce } from "./answers.js";

/** @typedef {import("../core/input.js").Data} Data */

/** @type {Map<string, Data>} */
const staticData = new Map();

/** @param {unknown} scope */
export function $getWorkflowStaticData(scope) {
  if (scope !== "global" && scope !== "node") {
    throw new TypeError("the scope of static data is 'global' or 'node'");
  }
  if (!staticData.has(scope)) {
    const data = fetchOnce("staticData", scope);
    const before = serialise(data);
    staticData.set(scope, data);
    afterScript(() => {
      if (serialise(data) !== before) callNow("workflow.setStaticData", [scope, data]);
    });
  }
  return staticData.get(scope);
}

/** @type {Map<string, string>} */
const customEntries = new Map();

afterScript(() => {
  if (customEntries.size) callNow("workflow.setCustomData", [Object.fromEntries(customEntries)]);
});

export const customData = {
  /** @type {(key: unknown, value: unknown) => void} */
  set(key, value) {
    if (["string", "number", "bigint"].includes(typeof value)) {
      customEntries.set(String(key), String(value));
    } else if (input.context.execution?.mode !== "production") {
      // As in n8n, a label that cannot be kept fails only a trial run.
      throw new TypeError(`the custom data '${key}' must be a string or a number`);
    }
  },
  /** @param {Data} entries */
  setAll(entries) {
    for (const [key, value] of Object.entries(entries)) customData.set(key, value);
  },
  /** @param {string} key */
  get: (key) => customEntries.get(key) ?? customData.getAll()[key],
  /** @returns {Data} */
  getAll: () => ({ ...fetchOnce("customData"), ...Object.fromEntries(customEntries) }),
};
