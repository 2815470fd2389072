// The workflow API, built on the context and the functions of docs/host-calls.md.
import { input } from "#core";

import { deferred, fetchOnce } from "./answers.js";
import { customData } from "./kept.js";

export { $getWorkflowStaticData } from "./kept.js";
export { $, $getPairedItem, $item, $items, $node, previousNode } from "./nodes.js";

const { context } = input;

/** @type {(key: string, description?: string, type?: string, fallback?: unknown) => unknown} */
function $fromAI(key, _description, _type, fallback) {
  const json = input.items[input.index]?.json;
  return json?.query?.[key] ?? json?.[key] ?? fallback;
}

export const $env = deferred(() => fetchOnce("env"));
export const $parameter = deferred(() => fetchOnce("node", context.node?.name).params);
export const $execution = { ...context.execution, customData };
export const { id: $executionId, resumeUrl: $resumeWebhookUrl } = context.execution ?? {};
export const { id: $nodeId, version: $nodeVersion, webhookId: $webhookId } = context.node ?? {};
export const {
  evaluation: $evaluation,
  mode: $mode,
  prevNode: $prevNode = {},
  runIndex: $runIndex = 0,
  vars: $vars = {},
  workflow: $workflow = {},
} = context;
export const $self = {};
export { $fromAI, $fromAI as $fromAi, $fromAI as $fromai };
export { $parameter as $rawParameter, $runIndex as $thisRunIndex };
