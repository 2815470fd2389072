// JSON.stringify, except that a BigInt becomes a string and a cycle is named.
import { InvalidResult } from "./errors.js";

const { stringify } = JSON;

/** A replacer is several times slower, so it is used only once a value has needed it. */
let needsReplacer = false;

/**
 * @param {unknown} value
 * @returns {string | undefined}
 */
export function serialise(value) {
  if (!needsReplacer) {
    try {
      return stringify(value);
    } catch (error) {
      if (!(error instanceof TypeError)) throw error;
      needsReplacer = true;
    }
  }
  return stringify(value, createReplacer());
}

function createReplacer() {
  /** @type {{ value: object, key: string }[]} From the root to the object being written. */
  const path = [];
  /**
   * @this {object}
   * @param {string} key
   * @param {unknown} value
   */
  return function replace(key, value) {
    if (typeof value === "bigint" || value instanceof BigInt) return String(value);
    if (typeof value !== "object" || value === null) return value;
    while (path.length > 0 && path[path.length - 1].value !== this) path.pop();
    const circular = path.some((step) => step.value === value);
    path.push({ value, key });
    if (circular) {
      const field = path.slice(1).map((step) => step.key);
      throw new InvalidResult(`'${field.join(".")}' refers back to an object that contains it`);
    }
    return value;
  };
}

/**
 * One returned item, as a line of JSON.
 * @param {unknown} value
 * @param {number} index
 */
export function serialiseEntry(value, index) {
  try {
    return serialiseResult(value);
  } catch (error) {
    if (error instanceof InvalidResult) error.itemIndex = index;
    throw error;
  }
}

/** @param {unknown} value */
export function serialiseResult(value) {
  if (typeof value === "function" || typeof value === "symbol") {
    throw new InvalidResult(`a ${typeof value} has no JSON form`);
  }
  try {
    return serialise(value) ?? "null";
  } catch (error) {
    const tooDeep = error instanceof RangeError && error.message.includes("call stack");
    throw tooDeep ? new InvalidResult("the result is nested too deeply") : error;
  }
}
