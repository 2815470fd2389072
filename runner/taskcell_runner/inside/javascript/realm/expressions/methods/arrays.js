import { fail } from "../errors.js";
import { fingerprint, isObject } from "../values.js";
import { compact, containerMethods, survivesCompacting } from "./objects.js";

/** @typedef {import("../values.js").Data} Data */

/** @type {(list: unknown[], method: string) => number[]} */
function numbers(list, method) {
  const stray = list.findIndex((element) => typeof element !== "number");
  if (stray >= 0) fail(`${method}() needs numbers, and element ${stray} is not one`);
  return /** @type {number[]} */ (list);
}

/** @type {(list: unknown[], method: string) => number} */
const total = (list, method) => numbers(list, method).reduce((sum, each) => sum + each, 0);

/** @type {(other: unknown, method: string) => any[]} */
const otherArray = (other, method) =>
  Array.isArray(other) ? other : fail(`${method}() takes another array`);

/** @type {(list: unknown[], ...fields: string[]) => unknown[]} */
function unique(list, ...fields) {
  const seen = new Set();
  return list.filter((element) => {
    const compared = fields.length && isObject(element) ? fields.map((f) => element[f]) : element;
    const print = fingerprint(compared);
    return !seen.has(print) && seen.add(print);
  });
}

/** @type {(list: unknown[], other: unknown[], wanted: boolean) => unknown[]} */
function filterByPresence(list, other, wanted) {
  const present = new Set(other.map(fingerprint));
  return unique(list.filter((element) => present.has(fingerprint(element)) === wanted));
}

/**
 * Fields come in each element's own order, and a lone one without an array around it.
 * @type {(list: unknown[], ...fields: unknown[]) => unknown[]}
 */
function pluck(list, ...fields) {
  if (!fields.length) return list;
  return list.filter(isObject).flatMap((element) => {
    const found = Object.keys(element).filter((key) => fields.includes(key));
    const values = found.map((key) => element[key]);
    return values.length > 1 ? [values] : values;
  });
}

/** @type {(list: unknown[], size: unknown) => unknown[][]} */
function chunk(list, size) {
  if (typeof size !== "number" || !(size > 0)) fail("chunk() takes a size above zero");
  if (size >= list.length) return list.length ? [[...list]] : [];
  return Array.from({ length: Math.ceil(list.length / size) }, (_, at) =>
    list.slice(at * size, (at + 1) * size),
  );
}

/** @type {(list: unknown[], ...names: unknown[]) => unknown[]} */
function renameKeys(list, ...names) {
  if (!names.length || names.length % 2) fail("renameKeys() takes pairs of old and new names");
  const pairs = chunk(names.map(String), 2);
  return list.map((element) => {
    if (!isObject(element)) return element;
    /** @type {Map<unknown, unknown>} */
    const fields = new Map(Object.entries(element));
    for (const [from, to] of pairs) {
      if (fields.has(from)) fields.set(to, fields.get(from)).delete(from);
    }
    return Object.fromEntries(fields);
  });
}

/** @type {(list: unknown[], keyField: unknown, valueField: unknown) => Data} */
function smartJoin(list, keyField, valueField) {
  if (typeof keyField !== "string" || typeof valueField !== "string" || !keyField || !valueField) {
    fail("smartJoin() takes the names of the field with the key and the field with the value");
  }
  const complete = list
    .filter(isObject)
    .filter((element) => Object.hasOwn(element, keyField) && Object.hasOwn(element, valueField));
  return Object.fromEntries(complete.map((element) => [element[keyField], element[valueField]]));
}

/**
 * The fields of the objects among `sources`. The first to have a key gives its value.
 * @param {unknown[]} sources
 */
function firstFields(sources) {
  /** @type {Map<string, unknown>} */
  const fields = new Map();
  for (const [key, value] of sources.filter(isObject).flatMap(Object.entries)) {
    if (!fields.has(key)) fields.set(key, value);
  }
  return [...fields];
}

/**
 * Within a pair the first wins, and among pairs the last.
 * @param {unknown[][]} pairs
 */
const mergePairs = (pairs) => Object.fromEntries(pairs.flatMap(firstFields));

/** @type {(list: unknown[], other: unknown[]) => unknown[][]} */
const pairUp = (list, other) =>
  Array.from({ length: Math.max(list.length, other.length) }, (_, at) => [list[at], other[at]]);

/** @type {(list: unknown[], other?: unknown) => Data} */
function merge(list, other) {
  if (other === undefined) return mergePairs([list.filter((each) => !Array.isArray(each))]);
  const pairs = pairUp(list, otherArray(other, "merge"));
  return mergePairs(pairs.filter((pair) => pair.every((each) => typeof each === "object")));
}

/** @type {Record<string, (list: unknown[], ...args: any[]) => unknown>} */
export const arrayMethods = {
  ...containerMethods,
  first: (list) => list[0],
  last: (list) => list.at(-1),
  randomItem: (list) => list[Math.floor(Math.random() * list.length)],
  isEmpty: (list) => list.length === 0,
  isNotEmpty: (list) => list.length > 0,
  append: (list, ...elements) => [...list, ...elements],
  reverse: (list) => list.toReversed(),
  compact: (list) => list.filter(survivesCompacting).map(compact),

  sum: (list) => total(list, "sum"),
  average: (list) => total(list, "average") / (list.length || 1),
  min: (list) => numbers(list, "min").reduce((a, b) => Math.min(a, b), Infinity),
  max: (list) => numbers(list, "max").reduce((a, b) => Math.max(a, b), -Infinity),

  unique,
  removeDuplicates: unique,
  union: (list, other) => unique([...list, ...otherArray(other, "union")]),
  intersection: (list, other) => filterByPresence(list, otherArray(other, "intersection"), true),
  difference: (list, other) => filterByPresence(list, otherArray(other, "difference"), false),

  chunk,
  pluck,
  renameKeys,
  smartJoin,
  merge,
  mergeIntoObject: (list, other) => mergePairs(pairUp(list, otherArray(other, "mergeIntoObject"))),
};
