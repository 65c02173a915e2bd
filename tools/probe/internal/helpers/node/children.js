// Logs where each child process is started and told to end, and when the program has seen it exit.
'use strict';

const log = require('./log.js');
const stacks = require('./stacks.js');
const tests = require('./tests.js');
const { wrap } = require('./wrap.js');

/** @typedef {{pid?: number, exitCode: number | null, signalCode: string | null}} Child Node's or Bun's */

/** @type {Set<Child>} */
const unwaited = new Set();
// Other signals, such as SIGHUP, ask a process to go on in another way.
const ending = new Set([undefined, 'SIGTERM', 'SIGKILL', 'SIGINT', 'SIGQUIT', 15, 9, 2, 3]);
// Bun's child_process calls Bun.spawn, and execSync calls spawnSync.
let nested = false;

function reportExits() {
  for (const child of unwaited) {
    if (child.exitCode !== null || child.signalCode !== null) {
      unwaited.delete(child);
      log.add({ kind: 'waited', child: child.pid });
    }
  }
}

/**
 * @param {number | undefined} pid
 * @param {unknown} signal
 */
function signalled(pid, signal) {
  const ends = ending.has(/** @type {string | number | undefined} */ (signal));
  if (ends && [...unwaited].some((child) => child.pid === pid)) {
    log.safely(() => log.add({ kind: 'kill', child: pid, ...tests.who(stacks.here()) }));
  }
}

/** @type {import('./wrap.js').Around} */
function killing(call, args, child) {
  signalled(/** @type {Child} */ (child).pid, args[0]);
  return call(args);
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
  nested = true;
  try {
    return call(args);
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
    const result = call(args);
    spawned(/** @type {Child} */ (child));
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
  wrap(process, 'kill', (call, args) => {
    signalled(Math.abs(Number(args[0])), args[1]); // a negative pid stands for that child's group
    return call(args);
  });
  tests.onCheck(reportExits);
}

module.exports = { install };
