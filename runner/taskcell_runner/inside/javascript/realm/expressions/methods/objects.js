import { fail } from "../errors.js";
import { isBlank, isObject, mapFields } from "../values.js";

/** @typedef {import("../values.js").Data} Data */

const nothing = () => undefined;

/** What objects and arrays have in common. */
export const containerMethods = {
  /** @param {unknown} value */
  toJsonString: (value) => JSON.stringify(value),
  toBoolean: nothing,
  toDateTime: nothing,
  toFloat: nothing,
  toInt: nothing,
};

/** @type {(object: Data, keep: (value: unknown, key: string) => boolean) => Data} */
const filterFields = (object, keep) =>
  Object.fromEntries(Object.entries(object).filter(([key, value]) => keep(value, key)));

/** @param {unknown} value */
export const survivesCompacting = (value) => !isBlank(value) && value !== "nil";

/**
 * As in n8n, an array inside comes back as an object with its positions for keys.
 * @param {any} value
 * @returns {unknown}
 */
export function compact(value) {
  if (!isObject(value) || typeof value.toJSON === "function") return value;
  return mapFields(filterFields(value, survivesCompacting), compact);
}

/** @type {(object: Data, text: unknown, wanted: boolean) => Data} */
function filterByText(object, text, wanted) {
  if (typeof text !== "string" || !text) fail("give the text to look for in the fields' values");
  return filterFields(
    object,
    (value) => (typeof value === "string" && value.includes(text)) === wanted,
  );
}

/** @param {unknown} value As an HTML form writes it. */
const encodeFormText = (value) =>
  encodeURIComponent(String(value)).replace(/%20|[!'()~]/g, (found) =>
    found === "%20" ? "+" : `%${found.charCodeAt(0).toString(16).toUpperCase()}`,
  );

/** @type {Record<string, (object: Data, ...args: any[]) => unknown>} */
export const objectMethods = {
  ...containerMethods,
  keys: Object.keys,
  values: Object.values,
  isEmpty: (object) => Object.keys(object).length === 0,
  isNotEmpty: (object) => Object.keys(object).length > 0,
  hasField: (object, name) => name in object,
  removeField: (object, name) => filterFields(object, (_, key) => key !== String(name)),
  keepFieldsContaining: (object, text) => filterByText(object, text, true),
  removeFieldsContaining: (object, text) => filterByText(object, text, false),
  compact,
  urlEncode: (object) =>
    Object.entries(object)
      .map((field) => field.map(encodeFormText).join("="))
      .join("&"),
};
