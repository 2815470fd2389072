// Only an ExpressionError fails a node. Any other error makes its block undefined.
import { createError } from "#core";

const FATAL = "ExpressionError";
const MAX_DESCRIPTION_LENGTH = 1000;

/**
 * @param {string} message
 * @returns {never}
 */
export function fail(message) {
  throw createError(FATAL, message);
}

/** @param {unknown} thrown */
export const isFatal = (thrown) => thrown instanceof Error && thrown.name === FATAL;

/** @param {unknown} thrown */
export function describe(thrown) {
  let text = `a value of type ${typeof thrown} was thrown`;
  if (thrown instanceof Error) text = isFatal(thrown) ? String(thrown.message) : String(thrown);
  else if (typeof thrown === "string") text = thrown;
  return text.slice(0, MAX_DESCRIPTION_LENGTH);
}
