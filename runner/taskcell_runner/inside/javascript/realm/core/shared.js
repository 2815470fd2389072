// What other bundles import as "#core".
export { ask } from "./bridge.js";
export { callLater, callNow } from "./calls.js";
export { moduleDenial } from "./denials.js";
export { createError } from "./errors.js";
export { fileDetails, input, isObject } from "./input.js";
export { load } from "./lazy.js";
export { useTimers } from "./loop.js";
export { serialise } from "./serialise.js";
export { abort, afterScript } from "./task.js";
