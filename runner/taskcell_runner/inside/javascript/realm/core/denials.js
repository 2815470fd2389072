// The words for what a cell cannot do. The kernel enforces these; here they only get a name.

const NETWORK = "scripts cannot open network connections";
const FILES = "scripts cannot read or write files";
const PROGRAMS = "scripts cannot start programs";
const PROCESS = "scripts cannot reach the process or its environment";

export const GLOBAL_DENIALS = new Map([
  ["fetch", NETWORK],
  ["WebSocket", NETWORK],
  ["XMLHttpRequest", NETWORK],
  ["process", PROCESS],
]);

/** @param {string} name A module's name, without `node:`. */
export function moduleDenial(name) {
  if (/^(https?|http2|net|tls|dgram|dns|undici)(\/|$)/.test(name)) return NETWORK;
  if (/^fs(\/|$)/.test(name)) return FILES;
  if (/^(child_process|cluster|worker_threads)$/.test(name)) return PROGRAMS;
  if (/^(process|os)$/.test(name)) return PROCESS;
  return `the module '${name}' is not among those that scripts may load`;
}
