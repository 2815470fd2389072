// The context's only way out. host/sandbox.js gives the rules.
import { createError, pinLine } from "./errors.js";

/** @typedef {import("../../host/services.js").Services} Services */
/** @typedef {(name: keyof Services, ...args: unknown[]) => unknown} Bridge */

const { apply } = Reflect;

/** @type {Bridge} */
let bridge;
/** @type {Error | undefined} */
let raised;

/** @param {Bridge} hostBridge */
export function connect(hostBridge) {
  bridge = hostBridge;
}

/**
 * Makes the service that is being asked throw.
 * @param {string} type
 * @param {string} message
 * @param {number} line Of a syntax error in the script, or 0.
 */
export function raise(type, message, line) {
  raised = createError(type, message);
  if (line) pinLine(raised, line);
}

/**
 * @template {keyof Services} Name
 * @param {[name: Name, ...args: Parameters<Services[Name]>]} request
 * @returns {ReturnType<Services[Name]>}
 */
export function ask(...request) {
  let answer;
  try {
    answer = apply(bridge, undefined, request);
  } catch {
    // This error belongs to the host's realm, so it must go no further.
    raised = new RangeError("Maximum call stack size exceeded");
  }
  const error = raised;
  raised = undefined;
  if (error) throw error;
  return /** @type {ReturnType<Services[Name]>} */ (answer);
}
