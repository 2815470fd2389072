/** @type {Record<State, string>} */
export const STATE_NAMES = {
  success: "Succeeded",
  warning: "Succeeded, with warnings or retries",
  error: "Failed",
  waiting: "Waiting",
  canceled: "Cancelled",
  idle: "Did not run",
};

/** @type {Record<State, string>} */
export const MARKS = {
  success: "✓",
  warning: "!",
  error: "✕",
  waiting: "…",
  canceled: "–",
  idle: "",
};

const NUMBERS = new Intl.NumberFormat("en", { maximumFractionDigits: 1 });

/** @param {number} number */
export function figure(number) {
  return NUMBERS.format(number);
}

/**
 * @param {number} count
 * @param {string} noun
 */
export function counted(count, noun) {
  return `${figure(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/** @param {number} ms */
export function duration(ms) {
  if (ms < 1) return "<1 ms";
  if (ms < 1000) return `${Math.round(ms)} ms`;
  if (ms < 120_000) return `${figure(ms / 1000)} s`;
  return ms < 7_200_000 ? `${figure(ms / 60_000)} min` : `${figure(ms / 3_600_000)} h`;
}

/** @param {(string | false | null | undefined)[]} parts */
export function dotted(...parts) {
  return parts.filter(Boolean).join(" · ");
}

/** @param {Failure} failure */
export function failureText({ message, itemIndex }) {
  return itemIndex === undefined ? message : `${message} [item ${itemIndex}]`;
}

/** Indented JSON on one line. Line breaks within strings are escapes, so they are safe. */
export function flattened(/** @type {string} */ json) {
  return json.replace(/,\n */g, ", ").replace(/\n */g, "");
}
