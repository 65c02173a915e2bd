// Logs where each child process is started and told to end, and when it has ended.
'use strict';

const { readFileSync } = require('node:fs');
const log = require('./log.js');
const stacks = require('./stacks.js');
const { spare, spareSync } = require('./spare.js');
const tests = require('./tests.js');
const { realTimeout } = require('./timers.js');
const { wrap } = require('./wrap.js');

/**
 * @typedef {object} Child Node's or Bun's
 * @property {number} [pid]
 * @property {number | null} exitCode
 * @property {string | null} signalCode
 * @property {{readableEnded?: boolean} | null} [stdout]
 * @property {(event: string) => number} [listenerCount]
 */

const later = queueMicrotask;
// With more, a test that gives its child a time to end fails. With less, a slow runner has not reached its teardown.
const slowExitMS = 100;

/** @type {Set<Child>} */
const unwaited = new Set();
/** @type {Set<Child>} in this tick, so that the program cannot have waited, however soon they end */
const justKilled = new Set();
/** @type {WeakSet<Child>} they have been sent a signal that they can catch */
const asked = new WeakSet();
/** @type {WeakSet<Child>} their starters did not listen for their ends at once, and have not killed them */
const forgotten = new WeakSet();
// Other signals, such as SIGHUP, ask a process to go on in another way.
const ending = new Set([undefined, 'SIGTERM', 'SIGKILL', 'SIGINT', 'SIGQUIT', 15, 9, 2, 3]);
// One of the functions that run a child to its end may call another.
let nested = false;

/**
 * @param {Child} child
 * @returns {boolean}
 */
function isKnownToHaveEnded(child) {
  return child.exitCode !== null || child.signalCode !== null || Boolean(child.stdout?.readableEnded);
}

/**
 * @param {Child} child
 * @returns {boolean}
 */
function hasListeners(child) {
  return Boolean(child.listenerCount?.('exit') || child.listenerCount?.('close'));
}

/**
 * @param {Child} child
 * @returns {boolean}
 */
function hasTakenSignal(child) {
  const catchable = 0x4006; // the bits of SIGINT, SIGQUIT and SIGTERM
  try {
    const pending = /^ShdPnd:.*(\w{4})$/m.exec(readFileSync(`/proc/${child.pid}/status`, 'utf8'));
    return pending !== null && (parseInt(pending[1], 16) & catchable) === 0;
  } catch {
    return false; // only Linux tells
  }
}

/**
 * A program can wait in many ways, as for the end of a pipe. On Linux, each shows in the child's state.
 * @param {Child} child
 * @returns {boolean}
 */
function hasEnded(child) {
  if (child.exitCode !== null || child.signalCode !== null) {
    return true;
  }
  if (process.platform !== 'linux') {
    return Boolean(child.stdout?.readableEnded);
  }
  const exiting = 4; // PF_EXITING in linux/sched.h
  try {
    const stat = readFileSync(`/proc/${child.pid}/stat`, 'utf8');
    return Boolean(Number(stat.slice(stat.lastIndexOf(')')).split(' ')[7]) & exiting);
  } catch {
    return true;
  }
}

function reportExits() {
  for (const child of unwaited) {
    if (justKilled.has(child)) {
      continue;
    }
    if (hasEnded(child)) {
      unwaited.delete(child);
      if (forgotten.has(child) || !isKnownToHaveEnded(child)) {
        log.add({ kind: 'unheard', child: child.pid });
      }
      log.add({ kind: 'waited', child: child.pid });
    } else if (asked.has(child) && hasTakenSignal(child)) {
      asked.delete(child);
      log.add({ kind: 'handled', child: child.pid });
    }
  }
}

/**
 * Logs a signal that ends a child, and sends it. In a hidden run the child is
 * first stopped for a while, so that a test which does not wait cannot be lucky.
 * @param {number | undefined} pid
 * @param {unknown} signal
 * @param {(signal: unknown) => unknown} send
 * @returns {unknown}
 */
function signalling(pid, signal, send) {
  reportExits();
  const child = [...unwaited].find((other) => other.pid === pid);
  if (!child || !ending.has(/** @type {string | number | undefined} */ (signal))) {
    return send(signal);
  }
  log.safely(() => log.add({ kind: 'kill', child: pid, ...tests.who(stacks.here()) }));
  justKilled.add(child);
  later(() => {
    justKilled.delete(child);
    forgotten.delete(child);
    if (!hasListeners(child)) {
      log.add({ kind: 'unheard', child: pid });
    }
  });
  const deliver = () => {
    if (signal !== 'SIGKILL' && signal !== 9) {
      asked.add(child);
    }
    return send(signal);
  };
  if (!log.orders.drain_ms) {
    return deliver();
  }
  realTimeout(() => {
    try {
      deliver();
      send('SIGCONT');
    } catch {
      // It has gone.
    }
  }, slowExitMS);
  return send('SIGSTOP');
}

/** @type {import('./wrap.js').Around} */
function killing(call, args, child) {
  return signalling(/** @type {Child} */ (child).pid, args[0], (signal) => call([signal]));
}

/** @param {Child} child */
function spawned(child) {
  reportExits();
  if (child.pid) {
    unwaited.add(child);
    log.safely(() => log.add({ kind: 'spawn', child: child.pid, ...tests.who(stacks.here()) }));
  }
}

/** @type {import('./wrap.js').Around} */
function runningToEnd(call, args) {
  if (nested) {
    return call(args);
  }
  log.safely(() => log.add({ kind: 'run', ...tests.who(stacks.here()) }));
  justKilled.clear(); // this command may be a wait
  nested = true;
  try {
    return call(spareSync(args));
  } finally {
    nested = false;
  }
}

/** @param {object} bun */
function installInBun(bun) {
  let killIsWrapped = false;
  wrap(bun, 'spawn', (call, args) => {
    const child = /** @type {Child} */ (call(args));
    if (!killIsWrapped) {
      killIsWrapped = true;
      wrap(Object.getPrototypeOf(child), 'kill', killing);
    }
    spawned(child);
    return child;
  });
  wrap(bun, 'spawnSync', runningToEnd);
}

function installInNode() {
  const childProcess = require('node:child_process');
  const { prototype } = childProcess.ChildProcess;
  wrap(prototype, 'spawn', (call, args, child) => {
    log.safely(() => spare(Object(args[0])));
    const result = call(args);
    const started = /** @type {Child} */ (child);
    spawned(started);
    later(() => hasListeners(started) || forgotten.add(started));
    return result;
  });
  wrap(prototype, 'kill', killing);
  for (const name of ['spawnSync', 'execSync', 'execFileSync']) {
    wrap(childProcess, name, runningToEnd);
  }
}

function install() {
  const bun = Reflect.get(globalThis, 'Bun');
  if (bun) {
    installInBun(bun);
  } else {
    installInNode();
  }
  // A negative pid stands for that child's group.
  wrap(process, 'kill', (call, [pid, sent]) => signalling(Math.abs(Number(pid)), sent, (next) => call([pid, next])));
  tests.onCheck(reportExits);
}

module.exports = { install };
