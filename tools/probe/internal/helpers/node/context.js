// Carries, from where work is scheduled to where it runs, which test it belongs to and what set it off.
'use strict';

/**
 * @typedef {object} Context
 * @property {import('./tests.js').Test} [test]
 * @property {boolean} [hook] whether it is in one of the runner's hooks, and not in a test's body
 * @property {Origin} [origin]
 */

/**
 * @typedef {object} Origin
 * @property {'timer' | 'task'} how
 * @property {import('./stacks.js').Site} site
 * @property {number} since the id of the latest event when it was set off
 */

/**
 * @typedef {object} Carrier
 * @property {() => Context | undefined} get
 * @property {<T>(context: Context, work: () => T) => T} run
 * @property {(context: Context) => void} enter for the rest of this callback, and all that it schedules
 * @property {() => void} followPromises
 */

/** @returns {Carrier} */
function bunCarrier() {
  const { AsyncLocalStorage } = require('node:async_hooks');
  /** @type {import('node:async_hooks').AsyncLocalStorage<Context>} */
  const storage = new AsyncLocalStorage();
  return {
    get: () => storage.getStore(),
    run: (context, work) => storage.run(context, work),
    enter: (context) => storage.enterWith(context),
    followPromises() {},
  };
}

/**
 * Before Node 24, AsyncLocalStorage puts symbols on each promise, which tests
 * see when they print or compare one. A private field is hidden from them.
 * @returns {Carrier}
 */
function nodeCarrier() {
  const later = queueMicrotask;
  /** @type {Context | undefined} */
  let current;

  class Adopt {
    /** @param {object} existing which becomes "this" in a subclass */
    constructor(existing) {
      return existing;
    }
  }
  class Stamp extends Adopt {
    #context = current;

    /** @param {object} promise */
    static read(promise) {
      return #context in promise ? promise.#context : undefined;
    }
  }
  const leave = () => {
    current = undefined;
  };

  return {
    get: () => current,
    run(context, work) {
      const outer = current;
      current = context;
      try {
        return work();
      } finally {
        current = outer;
      }
    },
    enter(context) {
      current = context;
      later(leave);
    },
    followPromises() {
      require('node:v8').promiseHooks.createHook({
        init: (promise) => void (current && new Stamp(promise)),
        before: (promise) => void (current = Stamp.read(promise)),
        after: leave,
      });
    },
  };
}

const carrier = process.versions.bun ? bunCarrier() : nodeCarrier();
let active = false;

/** Following promises and timers takes time, so it begins only when there is something to name. */
function activate() {
  if (!active) {
    active = true;
    carrier.followPromises();
  }
}

module.exports = { get: carrier.get, run: carrier.run, enter: carrier.enter, activate, isActive: () => active };
