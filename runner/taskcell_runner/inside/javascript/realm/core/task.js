// Runs the script, and decides how its task ends.
import { ask } from "./bridge.js";
import { owesCalls, receiveAnswer } from "./calls.js";
import { createError, describe } from "./errors.js";
import { defineTaskGlobals } from "./globals.js";
import { input, readInput, selectItem } from "./input.js";
import { handleNextEvent } from "./loop.js";
import { Lines } from "./output.js";
import { serialiseEntry, serialiseResult } from "./serialise.js";

const { stringify } = JSON;
const { apply } = Reflect;

/** The events of V8's promise rejection callback. */
const REJECTED_WITHOUT_HANDLER = 0;
const HANDLED_AFTER_REJECTION = 1;

/** @typedef {"allItems" | "eachItem" | "value"} Mode */
/** @typedef {{ kind: "ENTRIES" | "VALUE", payload: string }} Result */
/** @typedef {{ thrown: unknown, itemIndex: number | undefined }} Failure */

const task = { code: "", usesHostLoop: false, itemCount: 0 };
/** @type {number | undefined} The item whose turn it is, in eachItem mode. */
let itemIndex;
/** @type {Result | undefined} */
let result;
/** @type {Failure | undefined} */
let failure;
/** @type {Map<unknown, Failure>} Rejected promises that nothing has handled so far. */
const strays = new Map();
/** @type {(() => void)[]} */
const finalActions = [];
/** @type {(error: Error) => void} Gives up on what the script is waiting for. */
let abandon = abort;

/** @param {unknown} thrown */
export function abort(thrown) {
  failure ??= { thrown, itemIndex };
}

/** @param {() => void} action Runs when the script has returned or thrown. */
export function afterScript(action) {
  finalActions.push(action);
}

/**
 * @param {number} event
 * @param {unknown} promise
 * @param {unknown} thrown
 */
export function trackRejection(event, promise, thrown) {
  if (event === REJECTED_WITHOUT_HANDLER) strays.set(promise, { thrown, itemIndex });
  else if (event === HANDLED_AFTER_REJECTION) strays.delete(promise);
}

/**
 * Like `step`, this begins by moving into a microtask. Loading a bundle anywhere else would run the
 * pending microtasks in the middle of the script's own statement.
 * @param {Mode} mode
 * @param {boolean} continueOnError
 * @param {boolean} usesHostLoop
 */
export async function start(mode, continueOnError, usesHostLoop) {
  await undefined;
  try {
    const code = ask("nextInput");
    readInput();
    Object.assign(task, { code, usesHostLoop, itemCount: input.items.length - input.firstIndex });
    defineTaskGlobals(mode);
    const script = ask("script", code);
    const run = () => apply(script, globalThis, []);
    if (mode === "eachItem") result = await runForEachItem(run, continueOnError);
    else if (mode === "allItems") result = itemsResult(await run());
    else result = valueResult(await run());
  } catch (error) {
    abort(error);
  }
}

/**
 * @param {unknown} returned
 * @returns {Result}
 */
function valueResult(returned) {
  const value = returned === null ? input.context.nullValue : returned;
  return { kind: "VALUE", payload: serialiseResult(value) };
}

/**
 * @param {unknown} returned
 * @returns {Result}
 */
function itemsResult(returned) {
  if (returned === null) return { kind: "ENTRIES", payload: "" };
  if (!Array.isArray(returned)) return { kind: "VALUE", payload: serialiseResult(returned) };
  const lines = new Lines(task.itemCount, returned.length);
  for (let index = 0; index < returned.length; index++) {
    lines.write(serialiseEntry(returned[index], index));
  }
  return { kind: "ENTRIES", payload: lines.rest };
}

/**
 * @param {() => Promise<unknown>} run
 * @param {boolean} continueOnError
 * @returns {Promise<Result>}
 */
async function runForEachItem(run, continueOnError) {
  const lines = new Lines(task.itemCount, task.itemCount);
  for (let index = 0; index < task.itemCount; index++) {
    itemIndex = index;
    selectItem(input.firstIndex + index);
    /** @type {Record<string, unknown>} */ (globalThis).item = input.items[input.index];
    try {
      const returned = await (continueOnError ? abandonable(run()) : run());
      lines.write(serialiseEntry(returned || null, index));
    } catch (error) {
      const description = continueOnError && describe(error, task.code);
      if (!description || description.verdict === "memory") throw error;
      lines.write(
        `!${stringify({ __proto__: null, ...description, itemIndex, verdict: undefined })}`,
      );
    }
  }
  itemIndex = undefined;
  return { kind: "ENTRIES", payload: lines.rest };
}

/** @param {Promise<unknown>} promise */
function abandonable(promise) {
  return new Promise((resolve, reject) => {
    abandon = reject;
    promise.then(resolve, reject);
  });
}

/** The host calls this whenever the microtasks have run out, until the task has finished. */
export async function step() {
  await undefined;
  try {
    if (failure) fail(failure);
    else if (result && owesCalls()) receiveAnswer();
    else if (result) conclude(result);
    else if (task.usesHostLoop) handleNextEvent(0);
    else if (!handleNextEvent(Infinity)) stall();
  } catch (error) {
    abort(error);
  }
}

/** @param {Failure} failure */
function fail({ thrown, itemIndex }) {
  const description = describe(thrown, task.code);
  description.itemIndex ??= itemIndex;
  try {
    if (description.verdict !== "memory") runFinalActions();
  } catch {
    // The script's own error is the one to report.
  }
  // Without a prototype, no `toJSON` that the script added can spoil it.
  ask("finish", "ERROR", 0, stringify({ __proto__: null, ...description }));
}

/** @param {Result} result */
function conclude({ kind, payload }) {
  [failure] = strays.values();
  if (failure) return;
  runFinalActions();
  ask("finish", kind, task.itemCount, payload);
}

function runFinalActions() {
  for (const action of finalActions.splice(0)) action();
}

function stall() {
  // A rejection that nobody handled is the likely reason, and the more useful thing to report.
  [failure] = strays.values();
  if (!failure) abandon(createError("Error", "the script awaits a promise that can never settle"));
}
