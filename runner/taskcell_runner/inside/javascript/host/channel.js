// The frames of docs/cell-protocol.md, over a blocking socket.
"use strict";

const { isAscii } = require("node:buffer");
const { readSync, writeSync } = require("node:fs");

const CHANNEL_FD = 3;
const HEADER_BYTES = 9;
const BUFFER_BYTES = 64 * 1024;

const ToCell = { REPLY: 5, REFUSAL: 6, WAKE: 7, NEXT: 8 };
const FromCell = { READY: 1, LOG: 2, CALL: 3, ALARM: 4, ENTRIES: 5, VALUE: 6, ERROR: 7 };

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
function take(size) {
  if (unread.length < size) {
    const buffer = size > BUFFER_BYTES ? Buffer.allocUnsafeSlow(size) : incoming;
    unread = fill(buffer, unread.copy(buffer), size);
  }
  const bytes = unread.subarray(0, size);
  unread = size > BUFFER_BYTES ? incoming.subarray(0, 0) : unread.subarray(size);
  return bytes;
}

function receive() {
  const header = take(HEADER_BYTES);
  const kind = header.readUInt8(4);
  const number = header.readUInt32LE(5);
  const bytes = take(header.readUInt32LE(0));
  return { kind, number, payload: bytes.toString(isAscii(bytes) ? "latin1" : "utf8") };
}

/** Waits to be told that there may be another task, skipping what was meant for the last one. */
function waitForNext() {
  while (receive().kind !== ToCell.NEXT);
}

/** @param {Buffer} bytes */
function write(bytes) {
  for (let sent = 0; sent < bytes.length;) sent += writeSync(CHANNEL_FD, bytes, sent);
}

/**
 * @param {number} kind
 * @param {Buffer[]} pieces The payload.
 */
function send(kind, number = 0, pieces = []) {
  const header = Buffer.allocUnsafe(HEADER_BYTES);
  const length = pieces.reduce((sum, piece) => sum + piece.length, 0);
  header.writeUInt32LE(length, 0);
  header.writeUInt8(kind, 4);
  header.writeUInt32LE(number, 5);
  // One write for a small frame wakes the runner only once.
  if (length <= BUFFER_BYTES) write(Buffer.concat([header, ...pieces]));
  else [header, ...pieces].forEach(write);
}

module.exports = { FromCell, ToCell, receive, send, waitForNext };
