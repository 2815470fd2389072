// Bundles, and the properties that load them at first use.
import { ask } from "./bridge.js";

const { defineProperty } = Reflect;

/** @type {Map<string, any>} */
const loaded = new Map();

/**
 * The exports of the bundle `built/NAME.js`, which runs once per context.
 * @param {string} name
 */
export function load(name) {
  if (!loaded.has(name)) {
    // A polyfill looks for a native version of itself while it loads, and must find none.
    loaded.set(name, {});
    const module = { exports: {} };
    try {
      ask("bundle", name)()(module.exports, requireInBundle, module);
    } finally {
      loaded.delete(name);
    }
    loaded.set(name, module.exports);
  }
  return loaded.get(name);
}

/** @param {string} name */
function requireInBundle(name) {
  return name.startsWith("node:") ? load("require").nodeModule(name) : load(name);
}

/**
 * Lets bundles import `exports` by this name.
 * @param {string} name
 * @param {object} exports
 */
export function provide(name, exports) {
  loaded.set(name, exports);
}

/**
 * @param {object} target
 * @param {PropertyKey} name
 * @param {unknown} value
 */
export function define(target, name, value) {
  defineProperty(target, name, { value, writable: true, configurable: true });
}

/**
 * Defines a property that is computed when first read, unless the script assigns it before that.
 * @param {object} target
 * @param {PropertyKey} name
 * @param {() => unknown} compute
 */
export function defineLazy(target, name, compute) {
  defineProperty(target, name, {
    configurable: true,
    get() {
      const value = compute();
      if (value !== undefined) define(target, name, value);
      return value;
    },
    set(value) {
      define(this, name, value);
    },
  });
}
