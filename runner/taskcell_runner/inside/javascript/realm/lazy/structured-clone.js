// The global build, as the pure one would clone a Map into a Map of its own making.
import "core-js/modules/web.dom-exception.constructor.js";
import "core-js/modules/web.structured-clone.js";

export const { structuredClone } = globalThis;
