// The globals and result rules of the Function and Function Item nodes.
import { input, isObject, load } from "#core";

/** @typedef {import("../../core/input.js").Item & { index?: number }} Item */
/** @typedef {NonNullable<Item["binary"]>} Files */
/** @typedef {() => Promise<any>} Script */

const { parse, stringify } = JSON;

/** @type {Record<string, any>} */
const scope = globalThis;

Object.assign(scope, {
  item: undefined,
  /** @param {string} kind */
  getWorkflowStaticData: (kind) => load("workflow").$getWorkflowStaticData(kind),
  /** @type {(name: string, index: number, fallback?: unknown) => unknown} */
  getNodeParameter: (name, _index, fallback) => scope.$parameter[name] ?? fallback,
});

/**
 * Function: runs the script once, with `items`, and returns the items that it makes.
 * @param {Script} script
 * @param {boolean} catches Whether what it throws becomes an item.
 */
export async function $runFunction(script, catches) {
  const items = /** @type {Item[]} */ (detached(input.items, script));
  items.forEach((item, index) => (item.index = index));
  Object.assign(scope, { items, getBinaryDataAsync: readFiles, setBinaryDataAsync: storeFiles });
  try {
    return asItems(await script());
  } catch (error) {
    if (catches) return [failure(error)];
    throw error;
  }
}

/** @type {Item} The item whose turn it is in Function Item. */
let current;
/** @type {Set<string> | undefined} The globals from before the first item. */
let standardGlobals;

/**
 * Function Item: runs the script with the current item's data as `item`, and returns the new item.
 * @param {Script} script
 * @param {boolean} catches
 */
export async function $runFunctionItem(script, catches) {
  standardGlobals ??= defineItemGlobals();
  // Each item starts afresh, without the variables that an earlier one left undeclared.
  for (const name in scope) if (!standardGlobals.has(name)) delete scope[name];
  current = { ...detached(input.items[input.index], script), index: input.index };
  scope.item = current.json;
  try {
    const json = await script();
    if (!isObject(json)) throw new TypeError(`the code must return an object, not ${kindOf(json)}`);
    return { json, binary: current.binary };
  } catch (error) {
    if (catches) return failure(error);
    throw error;
  }
}

function defineItemGlobals() {
  Object.assign(scope, {
    getBinaryData: () => current.binary,
    setBinaryData: (/** @type {Files} */ files) => void (current.binary = files),
    getBinaryDataAsync: () => readFiles(current),
    setBinaryDataAsync: (/** @type {Files} */ files) => storeFiles(current, files),
  });
  return new Set(Object.keys(scope));
}

/** @type {boolean | undefined} */
let usesVariables;

/**
 * `$json` and `$input` keep showing the input as it came, so a script that can name them gets a copy.
 * @template Value
 * @param {Value} value
 * @param {Script} script
 * @returns {Value}
 */
function detached(value, script) {
  usesVariables ??= /\$[a-z(]/.test(String(script));
  return usesVariables ? parse(stringify(value)) : value;
}

/**
 * Accepts items or plain objects, in a list or alone.
 * @param {any} returned
 */
function asItems(returned) {
  if (isObject(returned)) {
    return [returned.json ? trimmed(/** @type {Item} */ (returned)) : { json: returned }];
  }
  if (!Array.isArray(returned)) {
    throw new TypeError(`the code must return a list of items, not ${kindOf(returned)}`);
  }
  const stray = returned.findIndex((entry) => Object(entry) !== entry);
  if (stray >= 0) throw new TypeError(`entry ${stray} is ${kindOf(returned[stray])}, not an item`);
  if (allHave(returned, "json")) return returned.map(trimmed);
  if (allHave(returned, "binary")) return returned.map(({ binary, ...json }) => ({ json, binary }));
  return returned.map((json) => ({ json }));
}

/**
 * @param {object[]} entries
 * @param {string} key
 */
function allHave(entries, key) {
  const without = entries.findIndex((entry) => !(key in entry));
  if (without >= 0 && entries.some((entry) => key in entry)) {
    throw new TypeError(`entry ${without} has no '${key}', though others in the list do`);
  }
  return without < 0;
}

/** @param {Item} item */
function trimmed({ json, binary, pairedItem }) {
  if (Object(json) !== json) throw new TypeError(`'json' is ${kindOf(json)}, not an object`);
  return { json, binary, pairedItem };
}

/** @param {unknown} thrown */
const failure = (thrown) => ({ json: { error: Object(thrown).message ?? String(thrown) } });

/** @param {unknown} value */
function kindOf(value) {
  if (value == null) return String(value);
  return Array.isArray(value) ? "a list" : `a ${typeof value}`;
}

/**
 * An input item's files, with their contents in `data`.
 * @param {Item} item
 */
async function readFiles(item) {
  if (item.index === undefined) return item.binary;
  for (const [name, file] of Object.entries(item.binary ?? {})) {
    const content = await load("helpers").helpers.getBinaryDataBuffer(item.index, name);
    file.data = content.toString("base64");
  }
  return item.binary;
}

/**
 * Replaces an item's files with these, whose contents are in `data`.
 * @param {Item} item
 * @param {Files} files
 */
async function storeFiles(item, files) {
  if (!item || !files) throw new TypeError("setBinaryDataAsync needs the files to set");
  const { setBinaryDataBuffer } = load("helpers").helpers;
  for (const [name, { data, ...details }] of Object.entries(files)) {
    files[name] = await setBinaryDataBuffer(details, load("buffer").Buffer.from(data, "base64"));
  }
  item.binary = files;
}
