// Calls the functions of Node's own modules that host/builtins.js offers.
import { ask, createError, load } from "#core";

import { pack, unpack } from "../host/wire.js";
import { fromLatin1, toLatin1, viewBytes } from "./bytes.js";

/** The method by which a key gives its description. */
export const DESCRIBE_KEY = Symbol("describe key");

/**
 * @param {string} bytes
 * @returns {Buffer}
 */
export const toBuffer = (bytes) => load("buffer").Buffer.from(fromLatin1(bytes).buffer);

/**
 * @param {string} module
 * @param {(description: any) => unknown} [createKey]
 * @returns {(name: string, ...args: unknown[]) => any}
 */
export function callerOf(module, createKey = () => {}) {
  /** @type {Parameters<typeof unpack>[1]} */
  const special = {
    bytes: (index) => toBuffer(ask("takeResultBytes", index)),
    key: (description) => createKey(unpack(description, special)),
  };
  return (name, ...args) => {
    const request = packArguments(args);
    const { value, error } = unpack(
      JSON.parse(ask("callBuiltIn", module, name, ...request)),
      special,
    );
    if (!error) return value;
    const { name: type, message, ...details } = error;
    throw Object.assign(createError(type, message), details);
  };
}

/**
 * @param {unknown[]} args
 * @returns {[json: string, ...bytes: string[]]}
 */
function packArguments(args) {
  /** @type {string[]} */
  const bytes = [];
  /** @type {(object: any) => import("../host/wire.js").Tagged | undefined} */
  function packSpecial(object) {
    if (ArrayBuffer.isView(object) || object instanceof ArrayBuffer) {
      return ["bytes", bytes.push(toLatin1(viewBytes(object))) - 1];
    }
    if (DESCRIBE_KEY in object) return ["key", pack(object[DESCRIBE_KEY](), packSpecial)];
    return object[Symbol.toStringTag] === "URL" ? ["url", object.href] : undefined;
  }
  return [JSON.stringify(pack(args, packSpecial)), ...bytes];
}

/**
 * The form of a synchronous function that takes a callback last.
 * @param {(...args: any[]) => unknown} action
 * @param {(result: any) => unknown[]} [spread] The callback's arguments after the error.
 */
export function withCallback(action, spread = (result) => [result]) {
  return (/** @type {unknown[]} */ ...args) => {
    const callback = args.pop();
    if (typeof callback !== "function") throw new TypeError("the callback must be a function");
    let outcome;
    try {
      outcome = [null, ...spread(action(...args))];
    } catch (error) {
      outcome = [error];
    }
    load("timers").queueMicrotask(() => callback(...outcome));
  };
}

/**
 * A function that calls back if its last argument is a function, and else returns its result.
 * @param {(...args: any[]) => unknown} action
 */
export function withOptionalCallback(action) {
  return (/** @type {unknown[]} */ ...args) =>
    (typeof args.at(-1) === "function" ? withCallback(action) : action)(...args);
}
