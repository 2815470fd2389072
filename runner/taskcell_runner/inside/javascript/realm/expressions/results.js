// Results on their way out of an expression.
import { fail } from "./errors.js";
import { isDateTime, isObject, isRecord, mapFields } from "./values.js";

const MAX_DEPTH = 500;

/** One template's results, in the form that the engine's `cell.py` reads. */
export class Column {
  /** @type {unknown[]} */
  values = [];
  /** @type {Record<number, unknown>} The values that JSON cannot say. */
  specials = {};
  /** @type {Record<number, string>} */
  failures = {};
  /** @type {Record<number, string>} */
  warnings = {};

  /**
   * @param {unknown} value
   * @param {string | undefined} warning
   */
  add(value, warning) {
    const special = describeSpecial(value);
    const row = this.values.push(special ? null : toJson(value, 0)) - 1;
    if (special) this.specials[row] = special;
    if (warning !== undefined) this.warnings[row] = warning;
  }

  /** @param {string} message */
  addFailure(message) {
    this.failures[this.values.push(null) - 1] = message;
  }
}

/** @param {unknown} value */
function describeSpecial(value) {
  if (value === undefined || (typeof value === "number" && !Number.isFinite(value))) {
    return String(value);
  }
  if (!(value instanceof Date || isDateTime(value))) return undefined;
  const zone = value instanceof Date ? null : (value.zoneName ?? "");
  return { iso: value.toJSON(), millis: value.valueOf(), zone, text: String(value) };
}

/**
 * A copy that is sure to serialise, so that a bad value fails only its own item.
 * @param {unknown} value
 * @param {number} depth
 * @returns {unknown}
 */
function toJson(value, depth) {
  if (typeof value === "function") fail("the result holds a function: call it, with ()");
  if (typeof value === "symbol") fail("the result holds a symbol, which has no JSON form");
  if (!isObject(value)) return typeof value === "bigint" ? String(value) : value;
  if (depth > MAX_DEPTH) fail(`the result contains itself, or is over ${MAX_DEPTH} levels deep`);
  if (Array.isArray(value)) return value.map((element) => toJson(element, depth + 1));
  if (value instanceof Promise) fail("the result holds a promise: expressions cannot wait");
  if (typeof value.toJSON === "function") return toJson(value.toJSON(), depth + 1);
  return mapFields(value, (field) => (isDateTime(field) ? `${field}` : toJson(field, depth + 1)));
}

/**
 * A copy of the arrays and records in a value, to outlive the undoing of its changes.
 * @param {any} value
 * @returns {unknown}
 */
export function detach(value) {
  if (Array.isArray(value)) return value.map(detach);
  return isRecord(value) ? mapFields(value, detach) : value;
}
