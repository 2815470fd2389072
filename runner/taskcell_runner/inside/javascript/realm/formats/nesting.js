/** Parsers search their open elements at each tag, so their time grows with the depth. */
const MAX_DEPTH = 256;

/** @param {number} depth */
export function checkDepth(depth) {
  if (depth > MAX_DEPTH) throw new RangeError(`it is nested more than ${MAX_DEPTH} levels deep`);
}
