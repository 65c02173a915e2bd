// Notes where each timer was armed, and runs its callback for the test that armed it.
'use strict';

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
 * In a hidden run a removal waits for the timers that are near, and cannot tell the runner's limit from them.
 * @param {stacks.Site} site
 * @param {unknown} delay
 * @returns {delay is number}
 */
function isTestTimeout(site, delay) {
  const byRunner = /node_modules.(mocha|jest-circus|@vitest.runner)\b/.test(site.calls[0]?.key ?? '');
  // They also use short timers, to go from one step to the next.
  return byRunner && Boolean(log.orders.drain_ms) && typeof delay === 'number' && delay > 100 && delay < horizonMS;
}

/** @param {number} ms */
const stretched = (ms) => ms + 4 * (log.orders.drain_ms ?? 0);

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
    const site = stacks.here();
    const inside = tests.setOff(from, how, site);
    /**
     * @this {unknown}
     * @param {unknown[]} values
     */
    function fire(...values) {
      stacks.wokenBy(site);
      return context.run(inside, () => Reflect.apply(/** @type {Function} */ (callback), this, values));
    }
    const timer = call([fire, ...(isTestTimeout(site, delay) ? [stretched(delay), ...args.slice(2)] : args.slice(1))]);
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
 * In a hidden run, waits for the timers that a test has left. Some runners end their workers before those fire.
 * @param {tests.Test} test
 * @returns {Promise<void> | undefined}
 */
function drain(test) {
  const limit = log.orders.drain_ms;
  if (!limit) {
    return undefined;
  }
  sweep();
  const waits = [...armed.values()].filter((timer) => timer.from.test === test).map((timer) => timer.due - now());
  const near = waits.filter((ms) => ms < limit);
  // What a callback starts needs a moment too.
  const afterMS = 20;
  return near.length === 0 ? undefined : new Promise((done) => realTimeout(done, Math.max(0, ...near) + afterMS));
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
  wrap(require('node:timers/promises'), 'setTimeout', sleeping);
  wrap(Reflect.get(globalThis, 'Bun') ?? {}, 'sleep', sleeping);
  tests.onCheck(reportPending);
}

module.exports = { install, drain };
