import { picture } from "./data.js";

/**
 * Collect an item's ancestors. The engine has resolved the links, and listed them latest first.
 * @param {string} key
 * @param {number} index
 * @returns {Trail}
 */
export function trailOf(key, index) {
  const wanted = new Map([[key, new Set([index])]]);
  /** @type {Map<string, Hop>} */
  const hops = new Map();
  /** @type {[parent: string, child: number][]} */
  const crossings = [];
  for (const links of picture.links) {
    const indexes = wanted.get(links.key);
    if (!indexes) continue;
    const linked = new Set();
    for (const [first, count, parent, parentFirst, parentCount] of links.spans) {
      const found = wanted.get(parent) ?? new Set();
      let isCrossed = false;
      for (let offset = 0; offset < parentCount; offset++) {
        const child = count === 1 ? first : first + offset;
        if (!indexes.has(child)) continue;
        linked.add(child);
        found.add(parentFirst + offset);
        isCrossed = true;
      }
      if (!isCrossed) continue;
      wanted.set(parent, found);
      crossings.push([parent, links.node]);
    }
    hops.set(links.key, { links, indexes, ends: linked.size < indexes.size });
  }
  const wires = crossings.map(([parent, child]) => {
    const from = hops.get(parent)?.links;
    return `${from?.node}:${from?.output}:${child}`;
  });
  return { hops, wires: new Set(wires), isComplete: hops.size === wanted.size };
}
