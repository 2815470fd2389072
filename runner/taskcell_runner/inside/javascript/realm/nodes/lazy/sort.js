// The Sort node's order for fields that mix types, where the result depends on V8's own steps.

/**
 * One field of every item. Equal values share a number in `kinds`. `values` holds each text as it
 * is, and anything else as a number, with null for NaN.
 * @typedef {{ direction: number, kinds: number[], values: (string | number | null)[] }} Key
 */

/**
 * The items' indexes, sorted.
 * @param {Key[]} keys
 */
export function $sortOrder(keys) {
  return [...keys[0].kinds.keys()].sort((left, right) => {
    for (const { direction, kinds, values } of keys) {
      if (kinds[left] === kinds[right]) continue;
      return (values[left] ?? NaN) < (values[right] ?? NaN) ? -direction : direction;
    }
    return 0;
  });
}
