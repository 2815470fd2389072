// Timers as in Node. Those still pending when the script returns never fire.
import { abort, ask, useTimers } from "#core";
import TinyQueue from "tinyqueue";

const MAX_DELAY = 2 ** 31 - 1;

/** @typedef {{ id: number, due: number, order: number, fire: () => void }} Entry */

const queue = new TinyQueue(
  /** @type {Entry[]} */ ([]),
  (a, b) => a.due - b.due || a.order - b.order,
);
/** @type {Map<number, Entry>} The entry that counts for each timer. Others are skipped. */
const pending = new Map();
let counter = 0;

class Timeout {
  #id = ++counter;
  #delay;
  #fire;

  /**
   * @param {unknown} callback
   * @param {unknown[]} args
   * @param {number} delay
   * @param {boolean} repeats
   */
  constructor(callback, args, delay, repeats) {
    const run = checked(callback);
    this.#delay = delay;
    this.#fire = () => {
      if (repeats) this.refresh();
      else this.close();
      run.apply(this, args);
    };
    this.refresh();
  }

  refresh() {
    const due = ask("now") + this.#delay;
    const entry = { id: this.#id, due, order: ++counter, fire: this.#fire };
    pending.set(this.#id, entry);
    queue.push(entry);
    return this;
  }

  close() {
    pending.delete(this.#id);
    return this;
  }

  ref() {
    return this;
  }

  unref() {
    return this;
  }

  [Symbol.toPrimitive]() {
    return this.#id;
  }
}

/** @param {unknown} callback */
function checked(callback) {
  if (typeof callback !== "function") throw new TypeError("the callback must be a function");
  return callback;
}

/** @param {unknown} delay */
function milliseconds(delay) {
  const number = Number(delay);
  return number >= 1 ? Math.min(number, MAX_DELAY) : 1;
}

function firstEntry() {
  let entry;
  while ((entry = queue.peek()) && pending.get(entry.id) !== entry) queue.pop();
  return entry;
}

useTimers({
  nextDue: () => firstEntry()?.due,
  runFirst: () => firstEntry()?.fire(),
});

/** @type {(callback: unknown, delay?: unknown, ...args: unknown[]) => Timeout} */
export const setTimeout = (callback, delay, ...args) =>
  new Timeout(callback, args, milliseconds(delay), false);

/** @type {typeof setTimeout} */
export const setInterval = (callback, delay, ...args) =>
  new Timeout(callback, args, milliseconds(delay), true);

/** @type {(callback: unknown, ...args: unknown[]) => Timeout} */
export const setImmediate = (callback, ...args) => new Timeout(callback, args, 0, false);

/** @param {unknown} timer */
export function clearTimeout(timer) {
  pending.delete(Number(timer));
}

export { clearTimeout as clearImmediate, clearTimeout as clearInterval };

/** @param {unknown} callback */
export function queueMicrotask(callback) {
  const run = checked(callback);
  Promise.resolve()
    .then(() => void run())
    .catch(abort);
}

/** What `timers/promises` exports. */
export const promises = {
  /** @type {(delay?: unknown, value?: unknown) => Promise<unknown>} */
  setTimeout: (delay, value) => new Promise((resolve) => setTimeout(resolve, delay, value)),
  /** @param {unknown} [value] */
  setImmediate: (value) => new Promise((resolve) => setImmediate(resolve, value)),
};

const origin = ask("now");
export const performance = { timeOrigin: Date.now(), now: () => ask("now") - origin };
