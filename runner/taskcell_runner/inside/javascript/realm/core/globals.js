// The names that a script finds. Nearly all are lazy, which keeps a fresh context cheap.
import { input, selectItem } from "./input.js";
import { define, defineLazy, load } from "./lazy.js";

/** The globals that each bundle exports. */
const LAZY_GLOBALS = {
  buffer: "Buffer",
  console: "console",
  "form-data": "Blob File FormData",
  formats: "$convertEach",
  helpers: "helpers host",
  jmespath: "$jmespath $jmesPath",
  luxon: "DateTime Duration Interval $now $today",
  "nodes/function": "$runFunction $runFunctionItem",
  "nodes/questions": "$answerQuestions",
  "nodes/sort": "$sortOrder",
  require: "require",
  streams: "ReadableStream WritableStream TransformStream TextDecoderStream TextEncoderStream",
  "structured-clone": "structuredClone",
  text: "atob btoa TextDecoder TextEncoder",
  timers:
    "setTimeout setInterval setImmediate clearTimeout clearInterval clearImmediate " +
    "queueMicrotask performance",
  url: "URL URLSearchParams",
  workflow:
    "$ $node $items $item $getPairedItem $prevNode $workflow $execution $executionId " +
    "$resumeWebhookUrl $runIndex $thisRunIndex $mode $vars $env $parameter $rawParameter " +
    "$nodeId $nodeVersion $webhookId $getWorkflowStaticData $self $secrets $tool $agentInfo " +
    "$evaluation $fromAI $fromAi $fromai",
};

const $input = {
  all: () => input.items,
  first: () => input.items[0],
  last: () => input.items[input.items.length - 1],
  get item() {
    return input.items[input.index];
  },
  get params() {
    return load("workflow").previousNode().params;
  },
  get context() {
    return load("workflow").previousNode().context;
  },
};

/** What `realm/expressions` gets to work with. */
const expressionApi = { selectItem, currentIndex: () => input.index };

export function defineGlobals() {
  defineLazy(globalThis, "crypto", () => load("crypto"));
  for (const [bundle, names] of Object.entries(LAZY_GLOBALS)) {
    for (const name of names.split(" ")) defineLazy(globalThis, name, () => load(bundle)[name]);
  }
  /** @type {Record<string, unknown> | undefined} */
  let expressions;
  for (const name of ["$evaluateExpression", "$evaluateTemplates"]) {
    defineLazy(globalThis, name, () => {
      expressions ??= load("expressions").default(expressionApi);
      return expressions?.[name];
    });
  }
  const module = { exports: {} };
  Object.assign(globalThis, { global: globalThis, module, exports: module.exports, $input });
  selectItem(0);
}

/** @param {import("./task.js").Mode} mode */
export function defineTaskGlobals(mode) {
  selectItem(input.firstIndex);
  // As in n8n, sorting or shortening `items` leaves `$input` as it was.
  if (mode !== "eachItem") define(globalThis, "items", input.items.slice());
  for (const name in input.context.variables) {
    define(globalThis, name, input.context.variables[name]);
  }
}
