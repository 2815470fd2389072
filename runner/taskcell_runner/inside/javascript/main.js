// A JavaScript cell: a confined Node process that runs one task after another.
//
// host/   runs in Node's own realm. It owns the channel, and makes a fresh V8 context per task.
// realm/  runs in that context, beside the script. It is bundled into built/.
//
// The kernel keeps a script inside the cell. The line between the two realms keeps one task from
// leaving anything for the next, and host/sandbox.js is the only file that crosses it.
"use strict";

const { writeSync } = require("node:fs");

const { FromCell, receive, send, waitForNext } = require("./host/channel.js");
const { freezeBuiltIns } = require("./host/freeze.js");
const { Sandbox } = require("./host/sandbox.js");

const STDERR_FD = 2;
/** How often to look at a script that may be waiting on Node's event loop. */
const POLL_MILLISECONDS = 1;

function serve() {
  const sandbox = new Sandbox();
  send(FromCell.READY);
  sandbox.start(JSON.parse(receive().payload));
  drive(sandbox);
}

/** @param {Sandbox} sandbox */
function drive(sandbox) {
  let outcome;
  while (!(outcome = sandbox.advance())) {
    if (sandbox.unrestricted) return void setTimeout(orDie, POLL_MILLISECONDS, drive, sandbox);
  }
  send(outcome.kind, outcome.number, outcome.payload);
  waitForNext();
  // A turn of the event loop lets V8 do its housekeeping.
  setImmediate(orDie, serve);
}

/**
 * A fault of our own ends the cell.
 * @template {unknown[]} Args
 * @param {(...args: Args) => void} action
 * @param {Args} args
 */
function orDie(action, ...args) {
  try {
    action(...args);
  } catch (error) {
    writeSync(STDERR_FD, `${/** @type {Error} */ (error).stack}\n`);
    process.exit(1);
  }
}

// ICU takes some 20 ms to load its data, which the first script to format a date would pay.
new Date().toLocaleString();
freezeBuiltIns();
orDie(serve);
