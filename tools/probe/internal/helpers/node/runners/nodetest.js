// In node:test each test and each hook is an AsyncResource, which calls its function with a TestContext.
'use strict';

const { AsyncResource } = require('node:async_hooks');
const context = require('../context.js');
const log = require('../log.js');
const tests = require('../tests.js');
const { wrap } = require('../wrap.js');

/** @typedef {{error?: Error, parent?: {concurrency: number}, hookType?: string}} Resource */
/** @typedef {{name: string, fullName?: string, signal: AbortSignal}} TestContext */
/** @typedef {{test: tests.Test, resources: Resource[]}} Begun */

/** @type {WeakMap<AbortSignal, Begun>} a test and its hooks get the same signal, which is aborted at its end */
const begun = new WeakMap();

/**
 * @param {TestContext} t
 * @param {Resource} resource
 * @returns {tests.Test}
 */
function testOf(t, resource) {
  let known = begun.get(t.signal);
  if (!known) {
    const made = { test: tests.begin(process.argv[1], t.fullName ?? t.name), resources: [resource] };
    t.signal.addEventListener('abort', () => {
      const error = made.resources.find((other) => other.error)?.error;
      tests.end(made.test, Boolean(error), error?.cause ?? error);
    });
    begun.set(t.signal, made);
    known = made;
  }
  known.resources.push(resource);
  if ((resource.parent?.concurrency ?? 1) > 1) {
    context.activate();
  }
  return known.test;
}

/** @type {import('../wrap.js').Around} */
function inScope(call, args, self) {
  const kind = Object(self).constructor.name;
  const t = /** @type {TestContext | undefined} */ (args[1]);
  if ((kind !== 'Test' && kind !== 'TestHook') || !t?.signal) {
    return call(args);
  }
  tests.claim();
  const hook = kind === 'TestHook';
  if (t.constructor.name !== 'TestContext' || t.name === '<root>') {
    return context.run({ hook }, () => call(args));
  }
  if (!tests.isPicked(process.argv[1], t.fullName ?? t.name)) {
    const done = args[3];
    return typeof done === 'function' ? done() : undefined;
  }
  const test = log.safely(() => testOf(t, /** @type {Resource} */ (self)));
  return context.run({ test, hook }, () => call(args));
}

function install() {
  const { picked } = log.orders;
  // Each file gets a process of its own, with this variable.
  if (picked && process.env.NODE_TEST_CONTEXT && process.argv[1] && !(process.argv[1] in picked)) {
    process.exit(0);
  }
  wrap(AsyncResource.prototype, 'runInAsyncScope', inScope);
}

module.exports = { install };
