// Finds what `value.name()` means, for the names of extension methods.
import { fail } from "../errors.js";
import { isDateTime, isObject, isRecord } from "../values.js";
import { arrayMethods } from "./arrays.js";
import { dateMethods } from "./dates.js";
import { booleanMethods, numberMethods } from "./numbers.js";
import { objectMethods } from "./objects.js";
import { stringMethods } from "./strings.js";

/** @typedef {(value: any, ...args: any[]) => unknown} Method */

/** @type {Record<string, Record<string, Method | undefined> | undefined>} */
const METHODS = {
  string: stringMethods,
  number: numberMethods,
  boolean: booleanMethods,
  array: arrayMethods,
  object: objectMethods,
  date: dateMethods,
};

/** @type {Record<string, Method | undefined>} For any value that has nothing better. */
const UNIVERSAL = { isEmpty: (value) => !value, isNotEmpty: (value) => Boolean(value) };

/** What `Date` writes. As in n8n, such a text has the methods of a date instead. */
const TIMESTAMP = /^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z$/;

export const METHOD_NAMES = new Set(
  Object.values(METHODS).flatMap((methods) => Object.keys(methods ?? {})),
);

/** @param {unknown} value */
function kindOf(value) {
  if (!isObject(value)) return value === null ? "null" : typeof value;
  if (Array.isArray(value)) return "array";
  return value instanceof Date || isDateTime(value) ? "date" : "object";
}

/**
 * @param {any} value
 * @param {string} name
 * @param {boolean} optional Whether to give undefined, rather than fail, if there is none.
 * @returns {Function | undefined}
 */
export function bindMethod(value, name, optional) {
  const kind = kindOf(value);
  if (kind === "string" && !name.startsWith("toDate") && TIMESTAMP.test(value)) {
    return bindMethod(new Date(value), name, optional);
  }
  const own = typeof value?.[name] === "function" ? value[name] : undefined;
  // An instance of a class knows best: a Map has its own `keys`.
  if (own && kind === "object" && !isRecord(value)) return own.bind(value);
  const method = METHODS[kind]?.[name] ?? own ?? UNIVERSAL[name];
  if (method) return method === own ? own.bind(value) : method.bind(null, value);
  return optional ? undefined : refuse(name, kind);
}

/** @type {(name: string, kind: string) => never} */
function refuse(name, kind) {
  if (kind === "undefined" || kind === "null") {
    fail(`${name}() was called on ${kind}. If the value may be missing, write ?.${name}()`);
  }
  const kinds = Object.keys(METHODS).filter((each) => METHODS[each]?.[name]);
  fail(`${name}() works on ${kinds.map((each) => `${each}s`).join(", ")}, not on this ${kind}`);
}
