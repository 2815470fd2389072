// Everything that a context can ask of Node. Each service takes primitives and returns one, or a
// function compiled in the context. Bytes travel as Latin-1 text. What a service throws is thrown
// again in the context, by name and message.
"use strict";

const { FromCell, ToCell, receive, send } = require("./channel.js");
const { compileBundle, compileModule, compileScript } = require("./compiler.js");
const { cryptoServices } = require("./crypto.js");
const { resolveDependency, resolvePackage } = require("./packages.js");
const { createTextServices } = require("./text.js");

/**
 * @typedef {object} Task
 * @property {(script: import("node:vm").Script) => Function} evaluate
 * @property {() => Record<string, string>} packages
 * @property {(id: number, refused: boolean, json: string) => void} settle
 * @property {(frame: import("./channel.js").Frame) => void} finish
 */
/** @typedef {ReturnType<typeof createServices>} Services */

/** Never reused, so that a late reply cannot answer a later task's call. */
let lastCallId = 0;

/** @param {Task} task */
function createServices(task) {
  return {
    ...cryptoServices,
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

    now: () => Number(process.hrtime.bigint()) / 1e6,
    /** @param {string} line */
    log: (line) => send(FromCell.LOG, 0, line),
    /** @param {number} milliseconds */
    alarm: (milliseconds) => send(FromCell.ALARM, milliseconds),

    /** @param {string} request */
    call(request) {
      lastCallId = (lastCallId + 1) >>> 0;
      send(FromCell.CALL, lastCallId, request);
      return lastCallId;
    },

    /** Blocks until a call is answered or the alarm goes off. */
    wait() {
      const { kind, number, payload } = receive();
      if (kind !== ToCell.WAKE) task.settle(number, kind === ToCell.REFUSAL, payload);
    },

    /**
     * @param {"ENTRIES" | "VALUE" | "ERROR"} kind
     * @param {number} number
     * @param {string} payload
     */
    finish(kind, number, payload) {
      task.finish({ kind: FromCell[kind], number, payload });
    },
  };
}

module.exports = { createServices };
