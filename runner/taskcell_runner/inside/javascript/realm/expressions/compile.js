// Turns a template into a function that gives its value for the selected item.
import { load } from "#core";

import { describe, fail, isFatal } from "./errors.js";
import { MUTATORS, touch } from "./journal.js";
import { bindMethod, METHOD_NAMES } from "./methods/dispatch.js";
import { isVisible } from "./scope.js";

/** @typedef {() => unknown} Render */
/** @typedef {import("./lazy/rewrite.js").Rewritten} Rewritten */

const WORD = /[A-Za-z_$][\w$]*/g;
const CALLED_WORD = /(?<![\w$])[\w$]+(?=\s*(?:\(|\?\.|\/[*/]))/g;
/** Common calls that share a name with an extension, but are sure to mean their own method. */
const NATIVE_CALL = new RegExp(
  String.raw`(?<![\w$.])(?:Math\.(?:abs|ceil|floor|max|min|round)|Object\.(?:keys|values)|` +
    String.raw`(?:\$input|\$\((?:'[^'\\]*'|"[^"\\]*")\))\.(?:first|last))\(`,
  "g",
);
const WRITE = /(?<![=!<>])=(?![=>])|<<=|>>=|\+\+|--|\]\s*(?:\?\.\s*)?\(/;
const SPECIAL_WORD = /\b(?:delete|constructor|prototype|__proto__|call|apply)\b|\$if\b/;
const RESERVED = new Set(
  (
    "break case catch class const continue debugger default delete do else enum export extends " +
    "false finally for function if import in instanceof new null return super switch this throw " +
    "true try typeof var void while with $$ $$t"
  ).split(" "),
);

/** What rewritten code reaches as `$$`. */
const runtime = {
  method: bindMethod,
  touch,
  /** @param {unknown} value */
  copy: (value) => (Array.isArray(value) ? [...value] : touch(value)),
  /** @param {string} name */
  unknown(name) {
    throw new ReferenceError(`${name} is not defined`);
  },
  globals: globalThis,
};

/**
 * @param {import("./template.js").Template} template
 * @param {Record<string, unknown>} globals Names that only expressions see.
 * @param {(error: unknown) => void} swallow
 * @returns {Render}
 */
export function compile([texts, sources], globals, swallow) {
  const openBlocks = link(sources, globals);

  /** @param {() => unknown} block */
  function run(block) {
    try {
      return block();
    } catch (error) {
      if (isFatal(error)) throw error;
      return void swallow(error);
    }
  }

  if (texts.length === 2 && !texts[0] && !texts[1]) return () => run(openBlocks()[0]);
  return () =>
    openBlocks().reduce((text, block, at) => text + show(run(block)) + texts[at + 1], texts[0]);
}

/**
 * A block's value among text, where a missing value and NaN leave no trace.
 * @param {unknown} value
 */
const show = (value) => (value || value === 0 || value === false ? `${value}` : "");

/**
 * Every word that could be a variable, and is not a global that expressions may see, becomes a
 * local one. So an unknown name is undefined, and an assignment ends with the template.
 * @param {string[]} sources
 * @param {Record<string, unknown>} globals
 * @returns {() => (() => unknown)[]} Gives the blocks, with fresh local variables.
 */
function link(sources, globals) {
  const blocks = sources.map(translate);
  const assigned = new Set(blocks.flatMap((block) => block.assigned));
  const locals = ["$$t"];
  const unknown = new Set();
  for (const word of new Set(sources.join(" ").match(WORD))) {
    if (Object.hasOwn(globals, word)) locals.push(`${word} = $$.own.${word}`);
    else if (!isVisible(word) && !RESERVED.has(word)) unknown.add(word);
    else if (assigned.has(word)) locals.push(`${word} = $$.globals.${word}`);
  }
  const thunks = blocks.map(({ code }) => {
    const name = code.trim();
    return unknown.has(name) ? `() => ${name} ?? $$.unknown("${name}")` : `() => (${code}\n)`;
  });
  const body = `var ${[...locals, ...unknown]}; return [${thunks}];`;
  return new Function("$$", body).bind({}, { ...runtime, own: globals });
}

/**
 * @param {string} source
 * @returns {Rewritten}
 */
function translate(source) {
  const code = source.trimStart().startsWith("{") ? `(${source}\n)` : source;
  if (runsAsWritten(code)) return { code, assigned: [] };
  try {
    return load("expressions/rewrite").rewrite(code, METHOD_NAMES, MUTATORS);
  } catch (error) {
    if (!(error instanceof SyntaxError)) throw error;
    return fail(`{{${source.slice(0, 200)}}} is not a valid expression. ${describe(error)}`);
  }
}

/**
 * Whether the parser can be spared, which costs more to load than most tasks take.
 * @param {string} code
 */
function runsAsWritten(code) {
  if (WRITE.test(code) || SPECIAL_WORD.test(code)) return false;
  const called = code.replace(NATIVE_CALL, "(").match(CALLED_WORD);
  if (called?.some((name) => METHOD_NAMES.has(name) || MUTATORS.has(name))) return false;
  try {
    // Only one whole expression is valid between both kinds of bracket.
    new Function(`(${code}\n);[${code}\n]`);
    return true;
  } catch {
    return false;
  }
}
