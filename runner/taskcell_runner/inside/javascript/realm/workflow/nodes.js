// Other nodes and their items, by lineage and by position.
import { createError, fileDetails, input } from "#core";

import { fetchOnce } from "./answers.js";

/** @typedef {import("../core/input.js").Data} Data */
/** @typedef {import("../core/input.js").Item} Item */

const { context } = input;

/** The output that leads to the running node. Unlike null, it fails if none does. */
const CONNECTED_OUTPUT = -1;

/**
 * @param {string} node
 * @param {number | null} [output]
 * @param {number | null} [run] -1 is the latest.
 * @returns {Item[]}
 */
function nodeItems(node, output, run) {
  return fetchOnce("items", node, output ?? null, run === -1 ? null : (run ?? null));
}

/** @param {string} message */
const expressionError = (message) => createError("ExpressionError", message);

/** @type {Map<string, { items: Item[], matches: (number | Data)[] }>} Read once per item. */
const lineages = new Map();

/**
 * The item of `node` from which an input item came.
 * @param {string} node
 * @param {number} index
 */
function ancestor(node, index) {
  const lineage = lineages.get(node) ?? fetchOnce("ancestors", node);
  lineages.set(node, lineage);
  const match = lineage.matches[index - input.firstIndex];
  if (typeof match === "number") return lineage.items[match];
  if (match) throw createError(match.type, match.message);
  throw expressionError(`there is no input item ${index} to trace back to '${node}'`);
}

/**
 * The same for whichever item is now at a position of `$input.all()`, which may have been sorted.
 * @param {string} node
 * @param {number} position
 */
function ancestorAt(node, position) {
  const link = /** @type {Data | undefined} */ (input.items[position]?.pairedItem);
  return ancestor(node, link?.item ?? position);
}

/**
 * What `$("Name")` gives.
 * @param {string} name
 * @param {() => number} index The input item that `.item` traces back.
 */
function createNodeView(name, index) {
  return {
    /** @type {(output?: number, run?: number) => Item[]} */
    all: (output, run) => nodeItems(name, output, run),
    /** @type {(output?: number, run?: number) => Item | undefined} */
    first: (output, run) => nodeItems(name, output, run)[0],
    /** @type {(output?: number, run?: number) => Item | undefined} */
    last: (output, run) => nodeItems(name, output, run).at(-1),
    /** @param {number} [itemIndex] */
    pairedItem: (itemIndex) => ancestorAt(name, itemIndex ?? index()),
    /** @param {number} [itemIndex] */
    itemMatching(itemIndex) {
      if (itemIndex === undefined) throw expressionError("itemMatching needs an item's index");
      return ancestorAt(name, itemIndex);
    },
    get item() {
      return ancestorAt(name, index());
    },
    get isExecuted() {
      return fetchOnce("node", name).executed;
    },
    get params() {
      return fetchOnce("node", name).params;
    },
    get context() {
      return fetchOnce("node", name).context;
    },
  };
}

/**
 * What `$node["Name"]` gives. It pairs items by position, not by lineage.
 * @param {string} name
 * @param {() => number} index
 * @param {number} [run]
 */
function createPositionalView(name, index, run) {
  function item() {
    const items = nodeItems(name, CONNECTED_OUTPUT, run);
    if (index() in items) return items[index()];
    throw expressionError(`'${name}' has no item ${index()}: it returned ${items.length}`);
  }
  return {
    get json() {
      return item().json;
    },
    get data() {
      return item().json;
    },
    get binary() {
      return fileDetails(item());
    },
    get runIndex() {
      return fetchOnce("node", name).runIndex;
    },
    get parameter() {
      return fetchOnce("node", name).params;
    },
    get context() {
      return fetchOnce("node", name).context;
    },
  };
}

/**
 * The two ways to name another node, as seen from one input item.
 * @param {() => number} index
 * @param {number} [run]
 */
function createNodeAccess(index, run) {
  /** @type {Map<string, ReturnType<typeof createNodeView>>} */
  const views = new Map();
  return {
    /** @param {unknown} given By default the previous node. */
    $(given) {
      const name = given || context.prevNode?.name;
      if (typeof name !== "string") throw expressionError("$() needs the name of a node");
      if (!views.has(name)) views.set(name, createNodeView(name, index));
      return views.get(name);
    },
    $node: new Proxy(
      {},
      {
        get: (_, name) =>
          typeof name === "string" ? createPositionalView(name, index, run) : undefined,
      },
    ),
  };
}

export const { $, $node } = createNodeAccess(() => input.index);

/** @type {(node?: string, output?: number, run?: number) => Item[]} */
export const $items = (node, output, run) =>
  node === undefined ? input.items : nodeItems(node, output ?? 0, run);

/**
 * The API as another input item sees it.
 * @param {number} index
 * @param {number} [run]
 */
export function $item(index, run) {
  const item = input.items[index];
  return {
    __proto__: globalThis,
    ...createNodeAccess(() => index, run),
    $input: { __proto__: Reflect.get(globalThis, "$input"), item },
    $json: item?.json,
    $data: item?.json,
    $binary: fileDetails(item),
    $itemIndex: index,
  };
}

/**
 * @param {string} node
 * @param {{ previousNode?: string } | null} source
 * @param {number | { item: number }} pairedItem
 */
export function $getPairedItem(node, source, pairedItem) {
  if (source?.previousNode !== context.prevNode?.name) {
    throw expressionError("$getPairedItem can only start from this node's own input");
  }
  return ancestor(node, typeof pairedItem === "number" ? pairedItem : pairedItem.item);
}

export const previousNode = () => fetchOnce("node", context.prevNode?.name);
