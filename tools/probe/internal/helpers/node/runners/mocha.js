// Mocha's Runner is an emitter, which says what it is about to run.
'use strict';

const context = require('../context.js');
const log = require('../log.js');
const tests = require('../tests.js');
const { wrap } = require('../wrap.js');

/** @typedef {{title: string, type: string, file?: string, titlePath(): string[], fullTitle(): string}} Runnable */
/**
 * @typedef {import('node:events').EventEmitter & {
 *   currentRunnable?: Runnable, suite: {eachTest(visit: (test: Runnable) => void): void}, grep(titles: object): void
 * }} Runner
 */

/** @param {Runnable} runnable */
const nameOf = (runnable) => runnable.titlePath().join(' > ');

/** @param {Runner} runner */
function pick(runner) {
  /** @type {Set<string>} */
  const titles = new Set();
  runner.suite.eachTest((test) => {
    if (tests.isPicked(test.file ?? '', nameOf(test))) {
      titles.add(test.fullTitle());
    }
  });
  runner.grep({ test: (/** @type {string} */ title) => titles.has(title) });
}

/** @param {Runner} runner */
function listen(runner) {
  /** @type {{test: tests.Test, errors: unknown[]} | undefined} */
  let current;
  const inHook = () => runner.currentRunnable?.type === 'hook';
  // Mocha's own "test end" comes before the afterEach hooks.
  const end = () => {
    if (current) {
      tests.end(current.test, current.errors.length > 0, current.errors[0]);
    }
    current = undefined;
  };
  runner.on('test', (/** @type {Runnable} */ runnable) => {
    end();
    current = { test: Object.assign(tests.begin(runnable.file ?? '', nameOf(runnable)), { inHook }), errors: [] };
    context.enter({ test: current.test });
  });
  runner.on('hook', (/** @type {Runnable} */ hook) => {
    if (!/^"(before|after) each"/.test(hook.title)) {
      end();
    }
    context.enter({ test: current?.test, hook: true });
  });
  runner.on('hook end', () => context.enter({ test: current?.test }));
  runner.on('fail', (_, error) => current?.errors.push(error));
  runner.on('suite', end);
  runner.on('suite end', end);
}

// A test of a reporter may run a Mocha of its own.
let busy = false;

/** @param {NodeJS.Module} mocha */
function install(mocha) {
  wrap(mocha.exports.Runner.prototype, 'run', (call, args, self) => {
    const runner = /** @type {Runner} */ (self);
    if (!busy) {
      busy = true;
      runner.once('end', () => (busy = false));
      tests.claim();
      log.safely(() => listen(runner));
      log.safely(() => log.orders.picked && pick(runner));
    }
    return call(args);
  });
}

module.exports = { install };
