// Stack traces, and what the caller is told about a thrown value.
import { GLOBAL_DENIALS } from "./denials.js";

const SCRIPT_NAME = "script";
/** Even fully escaped, a description then fits in an ERROR frame. */
const MAX_MESSAGE_LENGTH = 10_000;
const MAX_TYPE_LENGTH = 200;
const LINE_BREAK = /\r\n|[\n\r\u2028\u2029]/;
const REFUSED_ALLOCATION =
  /^Array buffer allocation failed|^WebAssembly\..*(could not allocate|Out of memory|Unable to grow)/;

const { getPrototypeOf } = Object;
const { apply } = Reflect;
const errorToString = Error.prototype.toString;
const { stringify } = JSON;
const ARRAY_PROTOTYPE = Array.prototype;
const STANDARD_ERRORS = new Map(
  [Error, RangeError, SyntaxError, TypeError].map((type) => [type.name, type]),
);

/**
 * @typedef {object} Description
 * @property {string} type
 * @property {string} message
 * @property {number} [line]
 * @property {number} [itemIndex]
 * @property {"memory" | "invalidResult"} [verdict]
 */

/** @type {WeakMap<object, number>} The line of the script on which an error was made. */
const lines = new WeakMap();

/** The script returned something that has no JSON form. */
export class InvalidResult extends Error {
  name = "InvalidResult";
  /** @type {number | undefined} */
  itemIndex;
}

/**
 * @param {string} type
 * @param {string} message
 */
export function createError(type, message) {
  const error = new (STANDARD_ERRORS.get(type) ?? Error)(message);
  if (error.name === type) return error;
  return Object.defineProperty(error, "name", { value: type, writable: true, configurable: true });
}

/**
 * @param {Error} error
 * @param {number} line
 */
export function pinLine(error, line) {
  lines.set(error, line);
}

/**
 * V8 calls this to make `error.stack`, for the host's errors too. Those must not meet anything that
 * a script could have replaced, be it a method of WeakMap or an array's iterator.
 * @param {unknown} _global
 * @param {Error} error
 * @param {NodeJS.CallSite[]} sites
 */
export function formatStack(_global, error, sites) {
  const ours = getPrototypeOf(sites) === ARRAY_PROTOTYPE && error instanceof Error;
  let frames = "";
  for (let index = 0; index < sites.length; index++) {
    const site = sites[index];
    if (ours && site.getFileName() !== SCRIPT_NAME) continue;
    if (ours && !lines.has(error)) lines.set(error, site.getLineNumber() ?? 0);
    frames += `\n    at ${site}`;
  }
  return apply(errorToString, error, []) + frames;
}

/**
 * @param {unknown} thrown
 * @param {string} code The script.
 * @returns {Description}
 */
export function describe(thrown, code) {
  try {
    const { type, message, line, ...rest } =
      thrown instanceof Error ? describeError(thrown) : describeValue(thrown, code);
    return {
      type: type.slice(0, MAX_TYPE_LENGTH),
      message: message.slice(0, MAX_MESSAGE_LENGTH),
      // An unclosed bracket is noticed only after the last line.
      line: line ? Math.min(line, code.trimEnd().split(LINE_BREAK).length) : undefined,
      ...rest,
    };
  } catch {
    return { type: "Error", message: "the script threw a value that cannot be read" };
  }
}

/**
 * @param {Error} error
 * @returns {Description}
 */
function describeError(error) {
  void error.stack; // V8 formats it, and so tells us the line, only when it is first read.
  const type = String(error.name === "Error" ? error.constructor.name || "Error" : error.name);
  const message = String(error.message);
  const line = lines.get(error);

  if (error instanceof InvalidResult) {
    return { type, message, itemIndex: error.itemIndex, verdict: "invalidResult" };
  }
  if (error instanceof RangeError && REFUSED_ALLOCATION.test(message)) {
    return { type, message, line, verdict: "memory" };
  }
  // Defining `fetch` only to throw would mislead scripts that test for it.
  const missing = message.match(/^(?:global(?:This)?\.)?(\w+) is not (?:defined|a function)$/);
  const denial = missing && GLOBAL_DENIALS.get(missing[1]);
  return denial ? { type, message: `${message}: ${denial}`, line } : { type, message, line };
}

/**
 * @param {unknown} value
 * @param {string} code
 * @returns {Description}
 */
function describeValue(value, code) {
  const { name, message } = Object(value);
  const text =
    typeof value === "object" && typeof message !== "string" ? stringify(value) : message;
  return {
    type: typeof value === "object" && typeof name === "string" && message ? name : "Error",
    message: text ?? String(value),
    line: guessThrowLine(text ?? String(value), code),
  };
}

/**
 * A thrown value that is no Error has no stack, but its line is often the only one that fits.
 * @param {string} message
 * @param {string} code
 */
function guessThrowLine(message, code) {
  const candidates = code
    .split(LINE_BREAK)
    .map((text, index) => ({ text, line: index + 1 }))
    .filter(({ text }) => /\b(throw\b|reject\()(?!\s*(new )?\w*Error\b)/.test(text));
  const quoting = candidates.filter(({ text }) => text.includes(message));
  return [candidates, quoting].find((found) => found.length === 1)?.[0].line;
}
