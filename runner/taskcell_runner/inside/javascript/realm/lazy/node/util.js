// The parts of Node's `util` that scripts and packages commonly reach for.
import { load } from "#core";

const { format, formatWithOptions, inspect } = load("inspect");
const { TextDecoder, TextEncoder } = load("text");

const PROMISIFIED = Symbol.for("nodejs.util.promisify.custom");

/** @param {Function} action */
const deprecate = (action) => action;

/** @type {(child: Function, parent: Function) => void} */
function inherits(child, parent) {
  Object.setPrototypeOf(child.prototype, parent.prototype);
}

/** @param {Function} action Takes a callback as its last argument. */
function promisify(action) {
  if (PROMISIFIED in action) return action[PROMISIFIED];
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
promisify.custom = PROMISIFIED;

export default {
  TextDecoder,
  TextEncoder,
  debuglog: () => () => {},
  deprecate,
  format,
  formatWithOptions,
  inherits,
  inspect,
  /** @type {(first: unknown, second: unknown) => boolean} */
  isDeepStrictEqual: (first, second) => load("node/assert").isDeepStrictEqual(first, second),
  promisify,
  get types() {
    return load("node/types").default;
  },
};
