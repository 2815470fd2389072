// The frames of docs/cell-protocol.md, over a blocking socket.
"use strict";

const { isAscii } = require("node:buffer");
const { readSync, writeSync } = require("node:fs");

const CHANNEL_FD = 3;
const HEADER_BYTES = 9;
const BUFFER_BYTES = 64 * 1024;
const OUTGOING_BYTES = 256 * 1024;
const MAX_BYTES_PER_UNIT = 3;

const ToCell = { REPLY: 5, REFUSAL: 6, WAKE: 7, NEXT: 8 };
const FromCell = {
  READY: 1,
  LOG: 2,
  CALL: 3,
  ALARM: 4,
  ENTRIES: 5,
  VALUE: 6,
  ERROR: 7,
  COUNT: 9,
  SOME_ENTRIES: 10,
};

const outgoing = Buffer.allocUnsafeSlow(HEADER_BYTES + OUTGOING_BYTES);
const incoming = Buffer.allocUnsafeSlow(BUFFER_BYTES);
/** @type {Buffer} */
let unread = incoming.subarray(0, 0);

/**
 * Reads into `buffer` from `filled` on, until it holds at least `needed` bytes.
 * @param {Buffer} buffer
 * @param {number} filled
 * @param {number} needed
 */
function fill(buffer, filled, needed) {
  while (filled < needed) {
    const count = readSync(CHANNEL_FD, buffer, filled, buffer.length - filled, null);
    if (count === 0) process.exit(0);
    filled += count;
  }
  return buffer.subarray(0, filled);
}

/**
 * The next `size` bytes, which stay valid until the next call.
 * @param {number} size
 */
function peek(size) {
  if (unread.length < size) {
    const buffer = size > BUFFER_BYTES ? Buffer.allocUnsafeSlow(size) : incoming;
    unread = fill(buffer, unread.copy(buffer), size);
  }
  return unread.subarray(0, size);
}

/** @param {number} size */
function take(size) {
  const bytes = peek(size);
  unread = size > BUFFER_BYTES ? incoming.subarray(0, 0) : unread.subarray(size);
  return bytes;
}

/** @param {Buffer} bytes */
const decode = (bytes) => bytes.toString(isAscii(bytes) ? "latin1" : "utf8");

function receiveHeader() {
  const header = take(HEADER_BYTES);
  const length = header.readUInt32LE(0);
  return { kind: header.readUInt8(4), number: header.readUInt32LE(5), length };
}

function receive() {
  const { kind, number, length } = receiveHeader();
  return { kind, number, payload: decode(take(length)) };
}

/** Waits to be told that there may be another task, skipping what was meant for the last one. */
function waitForNext() {
  while (receive().kind !== ToCell.NEXT);
}

/** @param {number} kind */
function send(kind, number = 0, text = "") {
  const surelyFits = text.length * MAX_BYTES_PER_UNIT <= OUTGOING_BYTES;
  const frame = surelyFits
    ? outgoing
    : Buffer.allocUnsafeSlow(HEADER_BYTES + Buffer.byteLength(text));
  const length = frame.write(text, HEADER_BYTES);
  frame.writeUInt32LE(length, 0);
  frame.writeUInt8(kind, 4);
  frame.writeUInt32LE(number, 5);
  for (let sent = 0; sent < HEADER_BYTES + length;) {
    sent += writeSync(CHANNEL_FD, frame, sent, HEADER_BYTES + length - sent);
  }
}

module.exports = {
  BUFFER_BYTES,
  FromCell,
  ToCell,
  decode,
  peek,
  receive,
  receiveHeader,
  send,
  take,
  waitForNext,
};
