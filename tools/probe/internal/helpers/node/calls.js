// Follows a call of package fs from its start to its end, in each of its three forms.
'use strict';

const context = require('./context.js');
const log = require('./log.js');
const { pauseAt } = require('./pauses.js');
const stacks = require('./stacks.js');
const tests = require('./tests.js');

/**
 * @typedef {object} Watched
 * @property {stacks.Site} site
 * @property {context.Context} from
 * @property {string} [path]
 * @property {string} [removes] all that begins with this
 * @property {number} [id] of its event, if it has one
 * @property {(result: unknown) => Record<string, unknown> | void} [succeeded] returns more for the event of its end
 */

/** @typedef {(args: unknown[], background: boolean) => Watched | undefined} Begin */

/** @type {Set<Watched>} */
const underWay = new Set();
// One function of fs calls others, as writeFile does open. Only the first counts.
let nested = false;

const { getActiveResourcesInfo } = process;
const wakesProgram = /^(TCPSocketWrap|ConnectWrap|GetAddrInfoReqWrap|ProcessWrap|Immediate)$/;

/** Reports whether the program had nothing but timers to go on with, and so was waiting for the call that has ended. */
function isIdle() {
  // Bun lists nothing.
  return !process.versions.bun && underWay.size === 0 && !getActiveResourcesInfo().some((r) => wakesProgram.test(r));
}

/**
 * @param {Watched} watched
 * @param {boolean} failed
 * @param {unknown} result
 * @param {stacks.Site} [awaiters]
 */
function finish(watched, failed, result, awaiters) {
  const background = underWay.delete(watched);
  if (background) {
    stacks.wokenBy(watched.site);
  }
  log.safely(() => {
    const more = failed ? undefined : watched.succeeded?.(result);
    if (watched.id && (background || failed || more)) {
      const idle = background && isIdle();
      log.add({ kind: 'done', of: watched.id, failed, idle, site: awaiters && stacks.id(awaiters), ...more });
    }
  });
}

/**
 * @template T
 * @param {() => T} work
 * @returns {T}
 */
function alone(work) {
  nested = true;
  try {
    return work();
  } finally {
    nested = false;
  }
}

/**
 * @param {Begin} begin
 * @param {unknown[]} args
 * @param {boolean} background
 * @returns {Watched | undefined}
 */
function start(begin, args, background) {
  const watched = nested ? undefined : alone(() => log.safely(() => begin(args, background)));
  if (watched && background) {
    underWay.add(watched);
  }
  return watched;
}

/**
 * @param {Watched} watched
 * @param {() => unknown} call it may throw at once, as at a wrong argument
 * @returns {unknown}
 */
function attempt(watched, call) {
  // Node shows the line that last threw an error, so this must not catch it.
  let failed = true;
  try {
    const result = alone(call);
    failed = false;
    return result;
  } finally {
    if (failed) {
      finish(watched, true, undefined);
    }
  }
}

/**
 * @param {Begin} begin
 * @returns {import('./wrap.js').Around}
 */
function synchronous(begin) {
  return (call, args) => {
    const watched = start(begin, args, false);
    if (!watched) {
      return call(args);
    }
    const result = attempt(watched, () => call(args));
    finish(watched, false, result);
    return result;
  };
}

/**
 * @param {Begin} begin
 * @returns {import('./wrap.js').Around}
 */
function withCallback(begin) {
  return (call, args) => {
    const callback = args.at(-1);
    const watched = typeof callback === 'function' && start(begin, args, true);
    if (!watched) {
      return call(args);
    }
    const inside = tests.setOff(watched.from, 'task', watched.site);
    const ended = (/** @type {unknown[]} */ ...values) => {
      finish(watched, Boolean(values[0]), values[1]);
      return context.run(inside, () => callback(...values));
    };
    const proceed = () => attempt(watched, () => call([...args.slice(0, -1), ended]));
    const pause = pauseAt(watched.site);
    return pause ? void pause.then(proceed) : proceed();
  };
}

/**
 * The caller gets another promise. To listen on the first would mark it as handled, and hide its rejection.
 * @param {Watched} watched
 * @param {unknown} promise
 * @returns {Promise<unknown>}
 */
async function follow(watched, promise) {
  let failed = true;
  let result;
  try {
    result = await promise;
    failed = false;
    return result;
  } finally {
    finish(watched, failed, result, watched.id ? stacks.awaiters() : undefined);
  }
}

/**
 * @param {Begin} begin
 * @returns {import('./wrap.js').Around}
 */
function withPromise(begin) {
  return (call, args) => {
    const watched = start(begin, args, true);
    if (!watched) {
      return call(args);
    }
    const proceed = () => attempt(watched, () => call(args));
    return follow(watched, pauseAt(watched.site)?.then(proceed) ?? proceed());
  };
}

/** @returns {Watched} */
function here() {
  return { site: stacks.here(), from: tests.currentContext() };
}

module.exports = { synchronous, withCallback, withPromise, here, underWay };
