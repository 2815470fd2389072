// Questions about values that several parts ask.

/** @typedef {Record<string, any>} Data */

/**
 * @param {unknown} value
 * @returns {value is Data}
 */
export const isObject = (value) => typeof value === "object" && value !== null;

/**
 * Whether it is an object such as JSON holds, and not an array or an instance of a class.
 * @param {unknown} value
 */
export function isRecord(value) {
  return isObject(value) && (Object.getPrototypeOf(value) ?? Object.prototype) === Object.prototype;
}

/**
 * Asks without loading Luxon.
 * @param {unknown} value
 * @returns {value is import("luxon").DateTime<boolean>}
 */
export const isDateTime = (value) =>
  isObject(value) && value.isLuxonDateTime === true && typeof value.toISO === "function";

/**
 * Whether it is missing, or an empty text, array or record.
 * @param {unknown} value
 */
export function isBlank(value) {
  if (Array.isArray(value)) return value.length === 0;
  if (isObject(value)) return isRecord(value) && Object.keys(value).length === 0;
  return value === undefined || value === null || value === "";
}

/**
 * A text that two values share just when they are deeply equal, so that a Set can compare them.
 * @param {unknown} value
 * @returns {string}
 */
export function fingerprint(value) {
  if (typeof value === "string") return JSON.stringify(value);
  if (!isObject(value)) return `${typeof value} ${String(value)}`;
  if (Array.isArray(value)) return `[${value.map(fingerprint)}]`;
  if (isDateTime(value)) return `DateTime ${value}`;
  if (value instanceof Date) return `Date ${value.getTime()}`;
  if (value instanceof RegExp) return `RegExp ${fingerprint(String(value))}`;
  const parts = value instanceof Map || value instanceof Set ? [...value] : Object.entries(value);
  return `${Object.prototype.toString.call(value)}{${parts.map(fingerprint).sort()}}`;
}

/**
 * @param {Data} object
 * @param {(value: any) => unknown} change
 */
export function mapFields(object, change) {
  const copy = { ...object };
  for (const key of Object.keys(copy)) copy[key] = change(copy[key]);
  return copy;
}
