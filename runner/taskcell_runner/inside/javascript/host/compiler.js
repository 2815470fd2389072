// Compiled code holds no state, so every context can share it.
"use strict";

const { readFileSync } = require("node:fs");
const path = require("node:path");
const { Script } = require("node:vm");

const BUILT = path.join(__dirname, "..", "built");
const SCRIPT_NAME = "script";
const CACHED_SCRIPT_CHARACTERS = 4 * 1024 * 1024;
const CACHED_SCRIPTS = 256;

/** @type {Map<string, Script>} */
const modules = new Map();
/** @type {Map<string, Script>} In order of last use. */
const scripts = new Map();
let scriptCharacters = 0;

/**
 * A CommonJS or JSON file, as a script that evaluates to a function from its `process` to its
 * module function.
 * @param {string} file
 */
function compileModule(file, filename = file) {
  let script = modules.get(file);
  if (!script) {
    const text = readFileSync(file, "utf8").replace(/^\uFEFF?(#!.*)?/, "");
    const body = file.endsWith(".json")
      ? `module.exports=JSON.parse(${JSON.stringify(text)})`
      : text;
    const source = `(process)=>function(exports,require,module,__filename,__dirname){${body}\n}`;
    try {
      script = new Script(source, { filename });
    } catch (error) {
      const { message } = /** @type {Error} */ (error);
      throw new SyntaxError(
        `only CommonJS and JSON can be loaded, and ${file} is neither: ${message}`,
      );
    }
    modules.set(file, script);
  }
  return script;
}

/** @param {string} name */
function compileBundle(name) {
  return compileModule(`${BUILT}/${name}.js`, `taskcell:${name}`);
}

/**
 * A user's code, as a script that evaluates to its async function.
 * @param {string} code
 */
function compileScript(code) {
  const script = scripts.get(code) ?? compileBody(code);
  if (!scripts.delete(code)) scriptCharacters += code.length;
  scripts.set(code, script);
  for (const oldest of scripts.keys()) {
    if (scripts.size <= CACHED_SCRIPTS && scriptCharacters <= CACHED_SCRIPT_CHARACTERS) break;
    scripts.delete(oldest);
    scriptCharacters -= oldest.length;
  }
  return script;
}

/** @param {string} code */
function compileBody(code) {
  const options = { filename: SCRIPT_NAME, lineOffset: -1 };
  try {
    return new Script(`(async function(){\n${code}\n})`, options);
  } catch (error) {
    // Code that ends early trips over our closing brackets, which its author never wrote.
    try {
      new Script(`async function unclosed(){\n${code}`, options);
    } catch (unclosed) {
      if (/** @type {Error} */ (unclosed).message === "Unexpected end of input") throw unclosed;
    }
    throw error;
  }
}

/**
 * Node puts the place of a syntax error on the first line of its stack.
 * @param {Error} error
 */
function syntaxErrorLine(error) {
  return Number(error.stack?.match(`^${SCRIPT_NAME}:(\\d+)`)?.[1] ?? 0);
}

module.exports = { compileBundle, compileModule, compileScript, syntaxErrorLine };
