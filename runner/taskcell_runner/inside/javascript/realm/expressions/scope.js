// The names that an expression sees: standard JavaScript, Luxon and the `$` variables.
// Timers, helpers and the rest of a script's globals are not among them.
import { load } from "#core";

import { fail } from "./errors.js";
import { touch } from "./journal.js";
import { arrayMethods } from "./methods/arrays.js";
import { isBlank } from "./values.js";

const STANDARD = new Set(
  (
    "undefined NaN Infinity Array ArrayBuffer BigInt Boolean DataView Date Intl JSON Map Math " +
    "Number RegExp Set String Symbol WeakMap WeakSet Error EvalError RangeError ReferenceError " +
    "SyntaxError TypeError URIError Int8Array Int16Array Int32Array Uint8Array Uint8ClampedArray " +
    "Uint16Array Uint32Array Float32Array Float64Array BigInt64Array BigUint64Array decodeURI " +
    "decodeURIComponent encodeURI encodeURIComponent isFinite isNaN parseFloat parseInt " +
    "DateTime Duration Interval"
  ).split(" "),
);
const SCRIPTS_ONLY = new Set(["$getWorkflowStaticData", "$evaluateTemplates"]);

/** n8n shows these as empty objects, which `typeof` can tell from undefined. */
const EMPTIED =
  "Buffer Function Promise Proxy Reflect WebAssembly document escape eval fetch global " +
  "globalThis module require self setInterval setTimeout unescape";

/** @param {string} name */
export const isVisible = (name) =>
  STANDARD.has(name) || (name[0] === "$" && name in globalThis && !SCRIPTS_ONLY.has(name));

/**
 * The names that only expressions have, or that mean something else to them.
 * @param {(template: string) => unknown} evaluate
 * @returns {Record<string, unknown>}
 */
export function expressionGlobals(evaluate) {
  const { min, max } = Math;
  /** @param {unknown[]} numbers */
  const average = (...numbers) => arrayMethods.average(numbers);
  /** @param {unknown} value */
  const not = (value) => !value;
  return {
    ...Object.fromEntries(EMPTIED.split(" ").map((name) => [name, {}])),
    ...{ min, max, average, not, numberList, zip },
    ...{ $min: min, $max: max, $average: average, $not: not, $ifEmpty },
    ...{ $jmespath, $jmesPath: $jmespath },
    $parameter: evaluatedParameters(evaluate),
    Object: undoableObject(),
    process: { env: {} },
  };
}

/** @param {unknown[]} args */
function $ifEmpty(...args) {
  if (args.length !== 2) fail("$ifEmpty takes a value, and what to give if that is empty");
  return isBlank(args[0]) ? args[1] : args[0];
}

/** @type {(data: unknown, query: unknown) => unknown} */
function $jmespath(data, query) {
  if (typeof data !== "object" || typeof query !== "string") {
    fail("$jmespath takes an object or an array, and then a query");
  }
  return load("jmespath").search(data, query);
}

/** @type {(from: number, to: number) => number[]} */
function numberList(from, to) {
  const step = Math.sign(to - from);
  return Array.from({ length: Math.abs(to - from) + 1 }, (_, position) => from + position * step);
}

/** @type {(keys: unknown, values: unknown) => object} */
function zip(keys, values) {
  if (!Array.isArray(keys) || !Array.isArray(values) || keys.length !== values.length) {
    fail("zip takes an array of keys and an array of as many values");
  }
  return Object.fromEntries(keys.map((key, position) => [key, values[position]]));
}

/**
 * The node's own parameters, with a template evaluated when it is read.
 * @param {(template: string) => unknown} evaluate
 */
function evaluatedParameters(evaluate) {
  const written = () => load("workflow").$rawParameter;
  /** @type {Set<PropertyKey>} */
  const beingRead = new Set();
  /** @type {(target: object, name: PropertyKey) => unknown} */
  function get(_, name) {
    const parameter = written()[name];
    const value = parameter?.__rl ? parameter.value : parameter;
    if (typeof value !== "string" || !value.startsWith("=")) return value;
    if (beingRead.has(name)) return undefined;
    beingRead.add(name);
    try {
      return evaluate(value.slice(1));
    } finally {
      beingRead.delete(name);
    }
  }
  return new Proxy(
    {},
    {
      get,
      has: (_, name) => name in written(),
      ownKeys: () => Reflect.ownKeys(written()),
      getOwnPropertyDescriptor: (_, name) => Reflect.getOwnPropertyDescriptor(written(), name),
    },
  );
}

/** `Object`, making only changes that can be undone. */
function undoableObject() {
  /** @param {unknown} value */
  const unchanged = (value) => value;
  const refused = () => fail("an expression cannot define properties or reach prototypes");
  return Object.assign(Object.setPrototypeOf(Object.bind(null), Object), {
    /** @type {(target: object, ...sources: unknown[]) => object} */
    assign: (target, ...sources) => Object.assign(touch(target), ...sources),
    ...{ freeze: unchanged, seal: unchanged, preventExtensions: unchanged },
    ...{ defineProperty: refused, defineProperties: refused },
    ...{ getPrototypeOf: refused, setPrototypeOf: refused },
  });
}
