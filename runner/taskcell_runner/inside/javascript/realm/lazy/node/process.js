// The `process` that npm packages see. Many use it without checking that it exists.
import { ask, load } from "#core";

/** @type {string[]} */
export const argv = [];
export const env = {};
export const platform = "linux";
export const versions = { node: ask("nodeVersion") };
export const version = `v${versions.node}`;
export const cwd = () => "/";
export function emitWarning() {}

/** @type {(callback: Function, ...args: unknown[]) => void} */
export const nextTick = (callback, ...args) =>
  load("timers").queueMicrotask(() => callback(...args));
