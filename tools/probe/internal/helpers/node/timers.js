// Notes where each timer was armed, and runs its callback for the test that armed it.
'use strict';

const { openSync } = require('node:fs');
const timers = require('node:timers');
const context = require('./context.js');
const log = require('./log.js');
const stacks = require('./stacks.js');
const tests = require('./tests.js');
const { wrap } = require('./wrap.js');

const { setTimeout: realTimeout } = timers;
const monotonic = process.hrtime.bigint;
const now = () => Number(monotonic()) / 1e6;

// A timer that is further off is not kept track of, since no removal would wait for it.
const horizonMS = 60_000;
// Those that have ended are dropped once there are so many more than the last time.
const spareTimers = 1000;
const runnerFile = /node_modules.(mocha|jest-|@jest|@?vitest|playwright|workerpool|tinypool)/;

/** @typedef {{site: stacks.Site, from: context.Context, due: number, reported?: boolean}} Armed */

/** @type {Map<object, Armed>} */
const armed = new Map();
let sweepAt = spareTimers;

function sweep() {
  for (const timer of armed.keys()) {
    // No public property says whether a timer has fired or been cleared.
    if (Reflect.get(timer, '_destroyed') !== false) {
      armed.delete(timer);
    }
  }
  sweepAt = armed.size + spareTimers;
}

/**
 * @param {'timer' | 'task'} how
 * @returns {import('./wrap.js').Around}
 */
function scheduling(how) {
  return (call, args) => {
    const [callback, delay] = args;
    if (!context.isActive() || typeof callback !== 'function') {
      return call(args);
    }
    const from = tests.currentContext();
    const site = how === 'timer' ? stacks.here() : stacks.passing();
    const inside = tests.setOff(from, how, site);
    /**
     * @this {unknown}
     * @param {unknown[]} values
     */
    function fire(...values) {
      stacks.wokenBy(site);
      return context.run(inside, () => Reflect.apply(/** @type {Function} */ (callback), this, values));
    }
    const timer = call([fire, ...args.slice(1)]);
    const ms = typeof delay === 'number' ? delay : 0;
    if (how === 'timer' && ms < horizonMS) {
      armed.set(Object(timer), { site, from, due: now() + ms });
    }
    if (armed.size >= sweepAt) {
      sweep();
    }
    return timer;
  };
}

/** @type {import('./wrap.js').Around} */
function sleeping(call, args) {
  if (!context.isActive()) {
    return call(args);
  }
  const site = stacks.here();
  const timer = { _destroyed: false };
  armed.set(timer, { site, from: tests.currentContext(), due: now() + (Number(args[0]) || 0) });
  return Promise.resolve(call(args)).finally(() => {
    timer._destroyed = true;
    stacks.wokenBy(site);
  });
}

/** Logs each timer that is pending, the first time that it is seen so. */
function reportPending() {
  sweep();
  for (const timer of armed.values()) {
    if (!timer.reported) {
      timer.reported = true;
      log.add({ kind: 'pending', ms: timer.due - now(), ...tests.who(timer.site, timer.from) });
    }
  }
}

/**
 * Returns the time until the last of the user's timers that a hidden run would wait for, or undefined.
 * @param {tests.Test} [test] whose timers count, if not all do
 * @returns {number | undefined}
 */
function lastDue(test) {
  sweep();
  const waits = [...armed.values()]
    .filter(({ site, from }) => (!test || from.test === test) && !runnerFile.test(site.calls[0]?.key ?? ''))
    .map((timer) => Math.max(timer.due - now(), 0))
    .filter((ms) => ms < (log.orders.drain_ms ?? 0));
  return waits.length > 0 ? waits.reduce((a, b) => Math.max(a, b)) : undefined;
}

/**
 * Tells the syscall engine how long a removal may wait. It sees only when the event loop will
 * wake, and cannot tell the user's timers from a test's time limit or the runtime's own.
 */
function tellEngine() {
  if (log.orders.drain_ms) {
    try {
      openSync(`/dev/null/afterclose-timers/${Math.ceil(lastDue() ?? -1)}`, 'r');
    } catch {
      // It always fails.
    }
  }
}

/**
 * In a hidden run, waits for the timers that a test has left. Some runners end their workers before those fire.
 * @param {tests.Test} test
 * @returns {Promise<void> | undefined}
 */
function drain(test) {
  const ms = log.orders.drain_ms && lastDue(test);
  // What a callback starts needs a moment too.
  const afterMS = 20;
  return ms === undefined ? undefined : new Promise((done) => realTimeout(done, ms + afterMS));
}

function install() {
  for (const [name, how] of /** @type {const} */ ([
    ['setTimeout', 'timer'],
    ['setInterval', 'timer'],
    ['setImmediate', 'task'],
  ])) {
    wrap(globalThis, name, scheduling(how));
    Reflect.set(timers, name, Reflect.get(globalThis, name));
  }
  if (log.orders.drain_ms) {
    // Streams do this so often that only a hidden run can afford it.
    wrap(process, 'nextTick', scheduling('task'));
  }
  wrap(require('node:timers/promises'), 'setTimeout', sleeping);
  wrap(Reflect.get(globalThis, 'Bun') ?? {}, 'sleep', sleeping);
  tests.onCheck(reportPending);
  tests.onCheck(tellEngine);
}

module.exports = { install, drain, realTimeout };
