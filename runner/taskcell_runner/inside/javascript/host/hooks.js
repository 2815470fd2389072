// V8 calls its embedder for `import()`, for `error.stack` and when a promise is rejected. Node
// answers with JavaScript of its own realm, whose promises and errors (a stack overflow is enough)
// would reach the script. No public API changes that, hence --expose-internals.
"use strict";

// @ts-expect-error Node's internal modules have no published types.
const { internalBinding } = require("internal/test/binding");

const { setImportModuleDynamicallyCallback } = internalBinding("module_wrap");
const { setPrepareStackTraceCallback } = internalBinding("errors");
const { setPromiseRejectCallback } = internalBinding("task_queue");

/**
 * Has V8 call functions of the script's own realm instead.
 * @param {import("../realm/core/index.js").Controls} controls
 */
function redirectHooks(controls) {
  setImportModuleDynamicallyCallback(controls.importModule);
  setPrepareStackTraceCallback(controls.formatStack);
  setPromiseRejectCallback(controls.trackRejection);
}

module.exports = { redirectHooks };
