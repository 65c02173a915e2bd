// Jest tells its test environment of each step, through handleTestEvent.
'use strict';

const context = require('../context.js');
const log = require('../log.js');
const tests = require('../tests.js');
const { drain } = require('../timers.js');
const { wrap } = require('../wrap.js');

/** @typedef {{name: string, parent?: Block, children?: (Block | Entry)[]}} Block */
/** @typedef {Block & {concurrent: boolean, mode?: string, errors: unknown[]}} Entry */
/** @typedef {{name: string, test?: Entry, hook?: {fn: Function}}} Event */
/** @typedef {{handleTestEvent?: (event: Event, state: {rootDescribeBlock: Block}) => unknown}} Environment */

/**
 * @param {Block} block
 * @returns {string}
 */
function nameOf({ name, parent }) {
  return parent?.parent ? `${nameOf(parent)} > ${name}` : name;
}

/**
 * @param {Block} block
 * @returns {Entry[]}
 */
function entriesIn(block) {
  return block.children?.flatMap(entriesIn) ?? [/** @type {Entry} */ (block)];
}

/**
 * @param {string} file
 * @returns {(event: Event, root: Block) => Promise<void> | void}
 */
function listener(file) {
  /** @type {Map<Entry, tests.Test>} */
  const begun = new Map();
  /** @type {Map<object, context.Context>} */
  const hooks = new Map();
  /** @type {Entry | undefined} the test whose hooks run now */
  let running;

  /** @param {Entry} entry a concurrent one may be called long before the events that announce it */
  function testOf(entry) {
    const test = begun.get(entry) ?? tests.begin(file, nameOf(entry), entry.concurrent);
    begun.set(entry, test);
    return test;
  }

  /** @param {Entry} entry */
  function prepare(entry) {
    if (!tests.isPicked(file, nameOf(entry))) {
      entry.mode = 'skip';
    }
    wrap(entry, 'fn', (call, args) => context.run({ test: testOf(entry) }, () => call(args)));
  }

  return ({ name, test: entry, hook }, root) => {
    const test = entry && begun.get(entry);
    if (name === 'run_start') {
      entriesIn(root).forEach(prepare);
    } else if (name === 'test_start' && entry) {
      running = entry;
    } else if (name === 'hook_start' && hook) {
      if (!hooks.has(hook)) {
        wrap(hook, 'fn', (call, args) => context.run(hooks.get(hook) ?? {}, () => call(args)));
      }
      hooks.set(hook, { test: running && testOf(running), hook: true });
    } else if (name === 'test_done' || name === 'test_skip' || name === 'test_todo') {
      running = undefined;
    }
    if (name !== 'test_done' || !test) {
      return undefined;
    }
    begun.delete(entry); // it may be tried again
    tests.end(test, entry.errors.length > 0, entry.errors.flat()[0]);
    return drain(test);
  };
}

/** @param {NodeJS.Module} runner it exports the function that runs one file */
function install(runner) {
  tests.claim();
  const [owner, name] = runner.exports.default ? [{ ...runner.exports }, 'default'] : [runner, 'exports'];
  wrap(owner, name, (call, args) => {
    const [, , environment, , file] = /** @type {[unknown, unknown, Environment, unknown, string]} */ (args);
    const own = environment.handleTestEvent?.bind(environment);
    const listen = listener(file);
    environment.handleTestEvent = (event, state) => {
      const drained = log.safely(() => listen(event, state.rootDescribeBlock));
      // Some events are sent with no await.
      return drained ? drained.then(() => own?.(event, state)) : own?.(event, state);
    };
    return call(args);
  });
  if (owner !== runner) {
    runner.exports = Object.assign(owner, { __esModule: true });
  }
}

/** @param {NodeJS.Module} sequencer its class puts the files in order, and may drop some */
function pickFiles(sequencer) {
  const { picked } = log.orders;
  if (picked) {
    wrap(sequencer.exports.default.prototype, 'sort', (call, [files]) =>
      call([/** @type {{path: string}[]} */ (files).filter(({ path }) => path in picked)]),
    );
  }
}

module.exports = { install, pickFiles };
