// One task's V8 context, and the bridge to it.
//
// Nothing of this realm may become reachable from the context, so:
// - the context holds one function of ours, `bridge`, which it never shows to the script, and it
//   discards unseen whatever that function throws;
// - only primitives cross, apart from functions compiled in the context, which we pass on untouched;
// - we never read, call or inspect a value that the script could have made.
"use strict";

const vm = require("node:vm");

const { compileBundle, syntaxErrorLine } = require("./compiler.js");
const { redirectHooks } = require("./hooks.js");
const { createServices } = require("./services.js");

/** @typedef {import("../realm/core/index.js").Controls} Controls */
/**
 * @typedef {object} Settings
 * @property {import("../realm/core/task.js").Mode} mode
 * @property {boolean} [continueOnError]
 * @property {Record<string, string>} [packages]
 * @property {boolean} [languageLayer]
 */

/** Running any script empties the context's own microtask queue. */
const DRAIN = new vm.Script("");
const STACK_RESERVE = new Array(8192).fill(0);
/** An overflow inside the first three breaks nothing, and the rest are called on an empty stack. */
const NEED_NO_RESERVE = new Set([
  "byteLength",
  "now",
  "recode",
  "nextInput",
  "someItems",
  "remainingItems",
  "script",
  "finish",
]);

/** @type {Controls | undefined} */
let current;

// V8 reports here what a script throws where no promise can catch it.
process.on("uncaughtException", (error) => current?.abort(error));

class Sandbox {
  /** True if the script has Node's own `require` and `process`, and so may use its event loop. */
  unrestricted = false;

  // With a microtask queue of its own, nothing in the context runs unless we drain that queue.
  #context = vm.createContext(vm.constants.DONT_CONTEXTIFY, { microtaskMode: "afterEvaluate" });
  #controls;
  #services;
  /** @type {import("./services.js").Outcome | undefined} */
  #outcome;
  /** @type {Record<string, string>} */
  #packages = {};

  constructor() {
    this.#services = createServices({
      evaluate: (script) => this.#evaluate(script),
      packages: () => this.#packages,
      finish: (outcome) => (this.#outcome = outcome),
    });
    const core = { exports: /** @type {typeof import("../realm/core/index.js")} */ ({}) };
    this.#evaluate(compileBundle("core"))()(undefined, undefined, core);
    this.#controls = current = core.exports.prepare(this.#bridge);
    redirectHooks(this.#controls);
  }

  /** @param {Settings} settings */
  start({ mode, continueOnError = false, packages = {}, languageLayer = true }) {
    this.#packages = packages;
    this.unrestricted = !languageLayer;
    if (this.unrestricted) Object.assign(this.#context, { require, process });
    this.#controls.start(mode, continueOnError, this.unrestricted);
    this.#evaluate(DRAIN);
  }

  /** Handles the task's next event, and returns its final frame once there is one. */
  advance() {
    this.#controls.step();
    this.#evaluate(DRAIN);
    return this.#outcome;
  }

  /** @param {vm.Script} script */
  #evaluate(script) {
    try {
      return script.runInContext(this.#context, { displayErrors: false });
    } catch {
      // Our scripts only define a function, so this came from code that broke out of its own.
      throw new SyntaxError("the code closes a bracket that it did not open");
    }
  }

  /** @type {import("../realm/core/bridge.js").Bridge} */
  #bridge = (name, ...args) => {
    // Overflow the stack now, if at all, rather than halfway through a frame.
    if (!NEED_NO_RESERVE.has(name)) Reflect.apply(Function.prototype, undefined, STACK_RESERVE);
    if (typeof name !== "string" || args.some((value) => Object(value) === value)) {
      return this.#controls.raise("TypeError", "expected a string or a number", 0);
    }
    try {
      return Reflect.apply(this.#services[name], undefined, args);
    } catch (error) {
      const { name: type, message } = /** @type {Error} */ (error);
      return this.#controls.raise(type, message, syntaxErrorLine(/** @type {Error} */ (error)));
    }
  };
}

module.exports = { Sandbox };
