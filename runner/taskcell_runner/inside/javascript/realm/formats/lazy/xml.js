// XML to and from JSON. The parser neither fetches nor expands the entities that a file declares.
import { Builder, Parser } from "xml2js";

import { checkDepth } from "../nesting.js";

const RESERVED = new Set(["__proto__", "constructor", "prototype"]);

/** @param {string} name */
const harmless = (name) => (RESERVED.has(name) ? `sanitized_${name}` : name);

/**
 * The value, with its depth checked and without the inherited method that xml2js lists first
 * under a name such as `toString`.
 * @param {any} value
 * @returns {unknown}
 */
function tidy(value, depth = 1) {
  if (typeof value !== "object" || value === null) return value;
  checkDepth(depth);
  const inner = Array.isArray(value) ? depth : depth + 1;
  if (typeof value[0] === "function") value.shift();
  for (const key in value) tidy(value[key], inner);
  return value;
}

/** @param {import("xml2js").Options} options */
function checkKeys({ attrkey, charkey }) {
  for (const key of [attrkey, charkey]) {
    if (RESERVED.has(String(key))) throw new RangeError(`'${key}' cannot be used as a key`);
  }
}

/** @param {{ text: string, options: import("xml2js").ParserOptions }} job */
export function read({ text, options }) {
  checkKeys(options);
  const names = { tagNameProcessors: [harmless], attrNameProcessors: [harmless] };
  /** @type {[Error | null, unknown][]} */
  const outcomes = [];
  new Parser({ ...options, ...names }).parseString(text, (...outcome) => outcomes.push(outcome));
  const [error, document] = outcomes[0] ?? [];
  if (error) throw new SyntaxError(locate(error.message));
  if (document == null) throw new SyntaxError("it holds no element");
  return tidy(document);
}

/** @param {string} message The parser's, which counts lines from 0. */
function locate(message) {
  const [, problem, line, column] = /^(.*)\nLine: (\d+)\nColumn: (\d+)/.exec(message) ?? [];
  return problem ? `${problem} (line ${Number(line) + 1}, column ${column})` : message;
}

/** @param {{ data: object, options: import("xml2js").BuilderOptions }} job */
export function write({ data, options }) {
  checkKeys(options);
  return new Builder(options).buildObject(tidy(data));
}
