// The task's items and context, and the globals that follow the current item.
import { createError } from "./errors.js";

const { parse } = JSON;

/** @typedef {Record<string, any>} Data */
/** @typedef {{ json: Data, binary?: Record<string, Data>, pairedItem?: unknown }} Item */

/** What docs/host-calls.md calls the context, the items, and the index of the current one. */
export const input = {
  context: /** @type {Data} */ ({}),
  items: /** @type {Item[]} */ ([]),
  index: 0,
};

/** @type {Data} */
const scope = globalThis;

/**
 * @param {unknown} value
 * @returns {value is Data}
 */
const isObject = (value) => typeof value === "object" && value !== null && !Array.isArray(value);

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

/**
 * @param {string} contextJson
 * @param {string} itemsJson
 */
export function readInput(contextJson, itemsJson) {
  const context = parseInput(contextJson || "{}", "the context");
  if (!isObject(context) || !isObject(context.variables ?? {})) {
    throw createError("InvalidInput", "the context and its variables must be objects");
  }
  const items = parseInput(itemsJson || "[]", "the items");
  if (!Array.isArray(items)) throw createError("InvalidInput", "the items must be a list");
  for (let index = 0; index < items.length; index++) {
    const item = items[index];
    if (!isObject(item?.json)) {
      throw createError("InvalidInput", `item ${index} must have the form {"json": {...}}`);
    }
    item.pairedItem = { item: index };
  }
  input.context = context;
  input.items = items;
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
