// The parts of Node's `util` that scripts and packages commonly reach for.
import { load } from "#core";

export const { format, formatWithOptions, inspect } = load("inspect");
export const { TextDecoder, TextEncoder } = load("text");

/** @param {Function} action */
export const deprecate = (action) => action;

/** @type {(child: Function, parent: Function) => void} */
export function inherits(child, parent) {
  Object.setPrototypeOf(child.prototype, parent.prototype);
}

/** @param {Function} action Takes a callback as its last argument. */
export function promisify(action) {
  if (action === load("timers").setTimeout) return load("timers").promises.setTimeout;
  /** @type {(this: unknown, ...args: unknown[]) => Promise<unknown>} */
  return function (...args) {
    return new Promise((resolve, reject) => {
      /** @type {(error: unknown, value: unknown) => void} */
      const callback = (error, value) => (error ? reject(error) : resolve(value));
      action.call(this, ...args, callback);
    });
  };
}
