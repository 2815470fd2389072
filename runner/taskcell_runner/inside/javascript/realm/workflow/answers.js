// Asks the caller for each piece of the workflow when the script first needs it.
import { callNow, createError } from "#core";

/** @typedef {import("../core/input.js").Data} Data */

/** @type {Map<string, { value: any } | { refusal: Error }>} */
const answers = new Map();

/**
 * Calls a workflow function, once for the same arguments.
 * @param {string} name
 * @param {unknown[]} args
 */
export function fetchOnce(name, ...args) {
  const key = `${name} ${JSON.stringify(args)}`;
  let answer = answers.get(key);
  if (!answer) {
    try {
      answer = { value: callNow(`workflow.${name}`, args) };
    } catch (error) {
      answer = { refusal: /** @type {Error} */ (error) };
    }
    answers.set(key, answer);
  }
  if ("refusal" in answer) throw createError(answer.refusal.name, answer.refusal.message);
  return answer.value;
}

/**
 * An object whose contents are fetched when the script first looks inside.
 * @param {() => object} fetchContents
 * @returns {Data}
 */
export function deferred(fetchContents) {
  return new Proxy(
    {},
    {
      get: (_, key) => Reflect.get(fetchContents(), key),
      set: (_, key, value) => Reflect.set(fetchContents(), key, value),
      has: (_, key) => Reflect.has(fetchContents(), key),
      ownKeys: () => Reflect.ownKeys(fetchContents()),
      getOwnPropertyDescriptor: (_, key) => Reflect.getOwnPropertyDescriptor(fetchContents(), key),
    },
  );
}
