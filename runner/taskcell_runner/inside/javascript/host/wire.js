// Spells the arguments and results of Node's functions as JSON. Each realm runs a copy of its own.
"use strict";

/** @typedef {[tag: string, content?: any]} Tagged */

/**
 * @param {unknown} value
 * @param {(object: object) => Tagged | undefined} packSpecial For bytes and other such objects.
 * @returns {Tagged}
 */
function pack(value, packSpecial) {
  if (value === undefined) return ["undefined"];
  if (typeof value === "number" || typeof value === "bigint") return [typeof value, String(value)];
  if (typeof value !== "object" || value === null) return ["plain", value];
  if (Array.isArray(value)) return ["array", Array.from(value, (each) => pack(each, packSpecial))];
  return (
    packSpecial(value) ?? [
      "object",
      Object.entries(value).map(([key, each]) => [key, pack(each, packSpecial)]),
    ]
  );
}

/**
 * @param {Tagged} tagged
 * @param {Record<string, (content: any) => unknown>} special What makes an object of each other tag.
 * @returns {any}
 */
function unpack([tag, content], special) {
  switch (tag) {
    case "undefined":
    case "plain":
      return content;
    case "number":
      return Number(content);
    case "bigint":
      return BigInt(content);
    case "array":
      return content.map((/** @type {Tagged} */ each) => unpack(each, special));
    case "object":
      return Object.fromEntries(
        content.map((/** @type {[string, Tagged]} */ [key, each]) => [key, unpack(each, special)]),
      );
    default:
      return new Map(Object.entries(special)).get(tag)?.(content);
  }
}

module.exports = { pack, unpack };
