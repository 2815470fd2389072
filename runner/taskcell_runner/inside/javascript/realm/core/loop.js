// What a script can wait for: timers and host calls.
import { ask } from "./bridge.js";
import { excuseOpenCalls, hasOpenCalls, receiveAnswer } from "./calls.js";

/**
 * @typedef {object} Timers
 * @property {() => number | undefined} nextDue When the first timer is due, by the host's clock.
 * @property {() => void} runFirst
 */

/** @type {Timers | undefined} */
let timers;

/** @param {Timers} loaded */
export function useTimers(loaded) {
  timers = loaded;
}

/**
 * Waits for one event and handles it. Returns false if none can ever come.
 * @param {number} longestSleep In milliseconds.
 */
export function handleNextEvent(longestSleep) {
  const due = timers?.nextDue();
  if (due === undefined) {
    if (!hasOpenCalls()) return false;
    receiveAnswer();
    return true;
  }
  const delay = Math.max(0, Math.ceil(due - ask("now")));
  // Look for answers even when a timer is due, or a busy interval would starve them.
  if (delay > 0 || hasOpenCalls()) {
    ask("alarm", Math.min(delay, longestSleep));
    receiveAnswer();
  }
  if (due <= ask("now")) {
    excuseOpenCalls();
    timers?.runFirst();
  }
  return true;
}
