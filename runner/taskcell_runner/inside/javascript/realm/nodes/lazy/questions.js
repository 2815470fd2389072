// What the engine's nodes cannot work out without JavaScript. No argument is ever evaluated.
import { load } from "#core";

import { readStandardDate } from "../../dates.js";

/** @type {Map<string, RegExp>} */
const compiled = new Map();

/**
 * @param {string} source
 * @param {string} flags
 */
function pattern(source, flags) {
  const key = `${flags}/${source}`;
  const found = compiled.get(key) ?? new RegExp(source, flags);
  compiled.set(key, found);
  found.lastIndex = 0;
  return found;
}

/**
 * @param {string} text
 * @returns {import("luxon").DateTime}
 */
function dateTime(text) {
  return readStandardDate(text) ?? load("luxon").DateTime.fromJSDate(new Date(text));
}

/** @type {Record<string, (...args: string[]) => unknown>} */
const FUNCTIONS = {
  search: (source, flags, text) => pattern(source, flags).test(text),
  replace: (source, flags, text, replacement) => text.replace(pattern(source, flags), replacement),
  iso: (text) => dateTime(text).toISO(),
  millis: (text) => dateTime(text).toMillis(),
  parseDate: Date.parse,
  repair: (text) => load("nodes/loose-json").repair(text),
  literal: (text) => load("nodes/loose-json").literal(text),
};

/**
 * A `[value, error]` pair for each `[function, ...arguments]`. Text that makes no sense gives null.
 * @param {string[][]} questions
 */
export function $answerQuestions(questions) {
  return questions.map(([name, ...args]) => {
    try {
      return [FUNCTIONS[name](...args), null];
    } catch (error) {
      return [null, /** @type {Error} */ (error).message];
    }
  });
}
