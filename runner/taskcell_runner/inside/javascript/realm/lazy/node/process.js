// The `process` that npm packages see. Many use it without checking that it exists.
import { load } from "#core";

/** @type {string[]} */
export const argv = [];
export const env = {};
export const platform = "linux";
export const version = "";
export const versions = {};
export const cwd = () => "/";
export function emitWarning() {}

/** @type {(callback: Function, ...args: unknown[]) => void} */
export const nextTick = (callback, ...args) =>
  load("timers").queueMicrotask(() => callback(...args));
