// Calls to the functions of whoever sent the task.
import { ask } from "./bridge.js";
import { createError } from "./errors.js";

const MAX_OPEN_CALLS = 64;
/** An answer begins with the kind of its frame, and the number of its call. */
const [REFUSAL, WAKE, HEADER_LENGTH] = ["6", "7", 9];

const { parse, stringify } = JSON;

/** @typedef {(refused: boolean, json: string) => void} OnAnswer */
/** @typedef {{ request: string[], onAnswer: OnAnswer, next?: Queued }} Queued */

/** @type {Map<number, OnAnswer>} */
const open = new Map();
/** @type {Set<number>} The open calls to wait for even if the script does not: they would be lost. */
const owed = new Set();
/** @type {Queued | undefined} The first of the calls that wait for room. */
let first;
/** @type {Queued | undefined} */
let last;

export const hasOpenCalls = () => open.size > 0;
/** Whether the task must go on, although its script has returned. */
export const owesCalls = () => first !== undefined || owed.size > 0;
/** A timer that fires while a call is open may be its timeout. */
export const excuseOpenCalls = () => owed.clear();

/**
 * @param {string[]} request In pieces.
 * @param {OnAnswer} onAnswer
 */
function begin(request, onAnswer) {
  if (open.size < MAX_OPEN_CALLS) {
    const id = ask("call", ...request);
    open.set(id, onAnswer);
    owed.add(id);
  } else if (first && last) {
    last = last.next = { request, onAnswer };
  } else {
    first = last = { request, onAnswer };
  }
}

/** Blocks until a call is answered or the alarm goes off. */
export function receiveAnswer() {
  const answer = ask("receive");
  if (answer[0] === WAKE) return;
  const id = Number(`0x${answer.slice(1, HEADER_LENGTH)}`);
  const onAnswer = open.get(id);
  if (!onAnswer) return;
  open.delete(id);
  owed.delete(id);
  if (first) {
    const queued = first;
    first = queued.next;
    begin(queued.request, queued.onAnswer);
  }
  onAnswer(answer[0] === REFUSAL, answer.slice(HEADER_LENGTH));
}

/**
 * Blocks until the function has answered.
 * @param {string} name
 * @param {unknown[]} args
 */
export function callNow(name, args) {
  /** @type {{ refused: boolean, json: string } | undefined} */
  let answer;
  begin([`${name}\n${stringify(args)}`], (refused, json) => (answer = { refused, json }));
  while (!answer) receiveAnswer();
  const value = parse(answer.json);
  if (answer.refused) throw createError(value.type, value.message);
  return value;
}

/**
 * @param {string} name
 * @param {string[]} args The pieces of a JSON list.
 * @returns {Promise<string>} The JSON that the function returns.
 */
export function callLater(name, args) {
  // Made now, while the script's line is on the stack.
  const error = new Error();
  return new Promise((resolve, reject) => {
    begin([`${name}\n${args[0]}`, ...args.slice(1)], (refused, json) => {
      if (!refused) return resolve(json);
      const { type, message, details } = parse(json);
      reject(Object.assign(error, details, { name: type, message }));
    });
  });
}
