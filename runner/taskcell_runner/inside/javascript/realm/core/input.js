// The task's items and context, and the globals that follow the current item.
import { ask } from "./bridge.js";
import { createError } from "./errors.js";

const { parse } = JSON;

const MAX_FIRST_INDEX = 2 ** 31;

/** @typedef {Record<string, any>} Data */
/** @typedef {{ json: Data, binary?: Record<string, Data>, pairedItem?: unknown }} Item */

/**
 * What docs/host-calls.md calls the context, the items, and the index of the current one.
 * A chunk of a longer input begins at `firstIndex`, and `items` has holes before it.
 */
export const input = {
  context: /** @type {Data} */ ({}),
  items: /** @type {Item[]} */ ([]),
  firstIndex: 0,
  index: 0,
};

/** @type {Data} */
const scope = globalThis;

/**
 * @param {unknown} value
 * @returns {value is Data}
 */
export const isObject = (value) =>
  typeof value === "object" && value !== null && !Array.isArray(value);

/**
 * @param {string} json
 * @param {string} what
 * @returns {unknown}
 */
function parseInput(json, what) {
  try {
    return parse(json);
  } catch (error) {
    if (!(error instanceof SyntaxError)) throw error;
    throw createError("InvalidInput", `${what} cannot be read as JSON: ${error.message}`);
  }
}

function readItems() {
  const items = [];
  for (let some; (some = parseSome(ask("someItems", items.length === 0))).length > 0;) {
    for (let index = 0; index < some.length; index++) items.push(some[index]);
  }
  const what = items.length > 0 ? `the items from ${items.length} on` : "the items";
  const rest = parseInput(ask("remainingItems") || "[]", what);
  if (!Array.isArray(rest)) throw createError("InvalidInput", "the items must be a list");
  return items.length > 0 ? items.concat(rest) : rest;
}

/**
 * None if the host's guess at where an item ends was wrong.
 * @param {string} json
 * @returns {any[]}
 */
function parseSome(json) {
  try {
    return json ? parse(json) : [];
  } catch {
    return [];
  }
}

export function readInput() {
  const contextJson = ask("nextInput");
  const items = readItems();
  const context = parseInput(contextJson || "{}", "the context");
  if (!isObject(context) || !isObject(context.variables ?? {})) {
    throw createError("InvalidInput", "the context and its variables must be objects");
  }
  const firstIndex = context.firstIndex ?? 0;
  if (!Number.isInteger(firstIndex) || firstIndex < 0 || firstIndex > MAX_FIRST_INDEX) {
    throw createError("InvalidInput", "firstIndex in the context must be an item's index");
  }
  for (let index = 0; index < items.length; index++) {
    const item = items[index];
    if (!isObject(context.anyJson ? item : item?.json)) {
      throw createError("InvalidInput", `item ${index} must have the form {"json": {...}}`);
    }
    item.pairedItem = { item: firstIndex + index };
  }
  input.context = context;
  input.firstIndex = firstIndex;
  input.items = firstIndex ? new Array(firstIndex).concat(items) : items;
}

/**
 * What is known of an item's files, without their contents.
 * @param {Item | undefined} item
 */
export function fileDetails(item) {
  /** @type {Record<string, Data>} */
  const files = {};
  for (const [name, file] of item?.binary ? Object.entries(item.binary) : []) {
    files[name] = { ...file };
    delete files[name].data;
  }
  return files;
}

/** @param {number} index */
export function selectItem(index) {
  const item = input.items[index];
  input.index = index;
  scope.$json = scope.$data = item ? item.json : {};
  scope.$binary = fileDetails(item);
  scope.$thisItem = item;
  scope.$itemIndex = scope.$position = scope.$thisItemIndex = index;
}
