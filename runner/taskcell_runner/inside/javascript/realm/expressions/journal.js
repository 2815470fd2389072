// An expression may change the data that it reads, but nothing else may see that. Rather than copy
// the data for every item, each object is saved when it is about to change, and put back afterwards.

/** The standard methods that change their array. `reverse` is an extension, which copies. */
export const MUTATORS = new Set("copyWithin fill pop push shift sort splice unshift".split(" "));

/** @typedef {Map<object, () => void>} Journal How to put back each object that was touched. */

/** @type {Journal | undefined} */
let journal;

export const hasChanges = () => journal !== undefined;

/**
 * @template T
 * @param {T} value
 */
export function touch(value) {
  if (Object(value) === value) {
    const target = /** @type {object} */ (value);
    journal ??= new Map();
    if (!journal.has(target)) journal.set(target, save(target));
  }
  return value;
}

/** @param {object} target */
function save(target) {
  if (Array.isArray(target)) {
    const elements = [...target];
    return () => {
      target.length = 0;
      for (const key of Object.keys(target)) Reflect.deleteProperty(target, key);
      for (const element of elements) target.push(element);
    };
  }
  const properties = Object.getOwnPropertyDescriptors(target);
  return () => {
    // Defining them all again also restores their order.
    for (const key of Reflect.ownKeys(target)) Reflect.deleteProperty(target, key);
    for (const key of Reflect.ownKeys(properties)) {
      Reflect.defineProperty(target, key, Reflect.get(properties, key));
    }
  };
}

/**
 * @template T
 * @param {() => T} action
 */
export function undoingChanges(action) {
  const outer = journal;
  journal = undefined;
  try {
    return action();
  } finally {
    restore(outer);
  }
}

/** @param {Journal | undefined} outer */
function restore(outer) {
  const finished = journal;
  journal = outer;
  finished?.forEach((undo) => undo());
}
