// Standard methods that Node 24 has and Node 20 lacks. Each group loads when one is first read.
import { define, defineLazy, load } from "./lazy.js";

const ITERATOR_PROTOTYPE = Object.getPrototypeOf(Object.getPrototypeOf([].keys()));

const nativeParse = JSON.parse;

/** @type {Record<string, [object, string[]][]>} The names on each object, by bundle. */
const POLYFILLS = {
  "polyfills/collections": [
    [Object, ["groupBy"]],
    [Map, ["groupBy"]],
    [Set.prototype, ["difference", "intersection", "symmetricDifference", "union"]],
    [Set.prototype, ["isDisjointFrom", "isSubsetOf", "isSupersetOf"]],
  ],
  "polyfills/iterators": [
    [globalThis, ["Iterator"]],
    [ITERATOR_PROTOTYPE, ["drop", "filter", "flatMap", "map", "take"]],
    [ITERATOR_PROTOTYPE, ["every", "find", "forEach", "reduce", "some", "toArray"]],
  ],
  "polyfills/others": [
    [Array, ["fromAsync"]],
    [DataView.prototype, ["getFloat16", "setFloat16"]],
    [Error, ["isError"]],
    [Math, ["f16round"]],
    [Promise, ["try", "withResolvers"]],
    [RegExp, ["escape"]],
  ],
};

export function definePolyfills() {
  // Both came with the same release of V8.
  if (!("rawJSON" in JSON)) define(JSON, "parse", parse);
  for (const bundle in POLYFILLS) {
    for (const [target, names] of POLYFILLS[bundle]) {
      for (const name of names) {
        if (!(name in target)) defineLazy(target, name, () => install(bundle, target, name));
      }
    }
  }
}

/**
 * @param {string} bundle
 * @param {object} target
 * @param {string} name
 */
function install(bundle, target, name) {
  // The bundle would replace what the script has put under any of its other names.
  const taken = POLYFILLS[bundle].flatMap(([owner, keys]) =>
    keys.map((key) => ({ owner, key, value: plainValue(owner, key) })),
  );
  load(bundle);
  for (const { owner, key, value } of taken) if (value !== undefined) define(owner, key, value);
  return plainValue(target, name);
}

/** @type {(target: object, name: string) => unknown} */
const plainValue = (target, name) => Object.getOwnPropertyDescriptor(target, name)?.value;

/**
 * Adds the line and column to an error's message, which scripts often put in their items.
 * @type {typeof JSON.parse}
 */
function parse(text, reviver) {
  try {
    return nativeParse(text, reviver);
  } catch (error) {
    const position = error instanceof SyntaxError && /JSON at position (\d+)$/.exec(error.message);
    if (position) {
      const lines = `${text}`.slice(0, Number(position[1])).split(/\r\n?|\n/);
      error.message += ` (line ${lines.length} column ${lines[lines.length - 1].length + 1})`;
    }
    throw error;
  }
}
