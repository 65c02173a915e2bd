// The log that all processes of a run share, and the orders that the probe has left beside it.
'use strict';

// These are taken now, since tests replace them.
const { openSync, writeSync, closeSync, existsSync, readFileSync, constants } = require('node:fs');
const { stringify } = JSON;
const monotonic = process.hrtime.bigint;
const { pid } = process;

const folder = process.env.AFTERCLOSE_HELPERS ?? '';
const epoch = Date.now() * 1000 - Number(monotonic() / 1000n);

/**
 * @typedef {object} Orders
 * @property {Record<string, string[]>} [picked] by file, the only tests to run
 * @property {number} [drain_ms] how long a test's end may wait for its timers
 * @property {boolean} [survey] whether to list the places at which a pause can be made
 * @property {{file: string, line: number, ms: number}[]} [pauses]
 */

/** @returns {Orders} */
function readOrders() {
  try {
    return JSON.parse(readFileSync(folder + '/orders.json', 'utf8'));
  } catch {
    return {}; // the probe has ended, or this is another user's process
  }
}

/** @typedef {{kind: string} & Record<string, unknown>} Event as in event.go */

const evaluates = /^(-e|-p|-pe|--eval|--print)(=|$)/;
let count = 0;
let part = 0; // worker threads share a pid

/**
 * Adds an event, and returns its id.
 * @param {Event} event
 * @returns {number}
 */
function add(event) {
  if (count === 0) {
    part = require('node:worker_threads').threadId;
    const language = process.versions.bun ? 'bun' : 'node';
    // With its code on the command line, what follows is only an argument.
    const script = process.execArgv.some((flag) => evaluates.test(flag)) ? undefined : process.argv[1];
    append({ kind: 'start', language, parent: process.ppid, program: process.argv0, script });
  }
  append(event);
  return count;
}

/** @param {Event} event */
function append(event) {
  event.id = ++count;
  event.pid = pid;
  event.part = part;
  event.at = epoch + Number(monotonic() / 1000n);
  // No descriptor is kept: the program may count its own, or close them all.
  try {
    const fd = openSync(folder + '/log', constants.O_WRONLY | constants.O_APPEND);
    try {
      writeSync(fd, stringify(event) + '\n');
    } finally {
      closeSync(fd);
    }
  } catch {
    // A test may mock the file system, or use up its descriptors.
  }
}

/** @param {unknown} error */
function fault(error) {
  add({ kind: 'fault', text: String(error) });
}

/**
 * Does some of the helper's own work. A fault in that must not reach the program.
 * @template T
 * @param {() => T} work
 * @returns {T | undefined}
 */
function safely(work) {
  try {
    return work();
  } catch (error) {
    fault(error);
    return undefined;
  }
}

// Whether to leave out the stacks that only say where a late write came from.
const brief = existsSync(folder + '/brief');

module.exports = { add, fault, safely, orders: readOrders(), brief, latest: () => count };
