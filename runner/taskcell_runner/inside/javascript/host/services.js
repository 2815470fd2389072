// Everything that a context can ask of Node. Each service takes primitives and returns one, or a
// function compiled in the context. Bytes travel as Latin-1 text. What a service throws is thrown
// again in the context, by name and message.
"use strict";

const { createBuiltInServices } = require("./builtins.js");
const { FromCell, receive, receiveText, send } = require("./channel.js");
const { compileBundle, compileModule, compileScript } = require("./compiler.js");
const { cryptoServices } = require("./crypto.js");
const { createItemServices } = require("./items.js");
const { resolveDependency, resolvePackage } = require("./packages.js");
const { createTextServices } = require("./text.js");

/**
 * @typedef {object} Task
 * @property {(script: import("node:vm").Script) => Function} evaluate
 * @property {() => Record<string, string>} packages
 * @property {(outcome: Outcome) => void} finish
 */
/** @typedef {{ kind: number, number: number, payload: string }} Outcome The final frame. */
/** @typedef {ReturnType<typeof createServices>} Services */

/** Never reused, so that a late reply cannot answer a later task's call. */
let lastCallId = 0;

/** An escaped backslash, a surrogate pair or, captured, half of one. */
const ESCAPE = /\\\\|\\ud[89ab]..\\ud[c-f]..|(\\ud[89a-f]..)/gi;

/**
 * JavaScript strings can hold half a character, which other JSON readers refuse.
 * @param {string} json
 */
function mendJson(json) {
  if (!json.includes("\\u")) return json;
  return json.replace(ESCAPE, (escape, half) => (half ? "\uFFFD" : escape));
}

const nodeVersion = () => process.versions.node;

/** @param {Task} task */
function createServices(task) {
  return {
    ...cryptoServices,
    ...createBuiltInServices(),
    ...createItemServices(),
    ...createTextServices(),

    /** @param {string} name */
    bundle: (name) => task.evaluate(compileBundle(name)),
    /** @param {string} file */
    module: (file) => task.evaluate(compileModule(file)),
    /** @param {string} code */
    script: (code) => task.evaluate(compileScript(code)),
    /** @param {string} request */
    resolvePackage: (request) => resolvePackage(request, task.packages()),
    resolveDependency,
    nodeVersion,

    /** The task's code, then its context. */
    nextInput: () => receive().payload,
    now: () => Number(process.hrtime.bigint()) / 1e6,
    /** @param {string} line */
    log: (line) => send(FromCell.LOG, 0, line),
    /** @param {number} milliseconds */
    alarm: (milliseconds) => send(FromCell.ALARM, milliseconds),

    /** @param {string[]} request In pieces, none of which ends within a character. */
    call(...request) {
      lastCallId = (lastCallId + 1) >>> 0;
      const [text, ...more] = request.map(mendJson);
      send(FromCell.CALL, lastCallId, text, more);
      return lastCallId;
    },

    /** Blocks until a call is answered or the alarm goes off. */
    receive: receiveText,

    /** @param {number} entries */
    sendCount: (entries) => send(FromCell.COUNT, entries),
    /**
     * @param {number} inputs
     * @param {string} lines
     */
    sendEntries: (inputs, lines) => send(FromCell.SOME_ENTRIES, inputs, mendJson(lines)),

    /**
     * @param {"ENTRIES" | "VALUE" | "ERROR"} kind
     * @param {number} number
     * @param {string} payload
     */
    finish(kind, number, payload) {
      task.finish({ kind: FromCell[kind], number, payload: mendJson(payload) });
    },
  };
}

module.exports = { createServices };
