// Each worker of Vitest's keeps its state in a global, and puts there the task that it is about to run.
'use strict';

const context = require('../context.js');
const log = require('../log.js');
const tests = require('../tests.js');
const { drain } = require('../timers.js');
const { wrap } = require('../wrap.js');

/**
 * @typedef {object} Task
 * @property {string} type
 * @property {string} name
 * @property {string} mode
 * @property {boolean} [concurrent]
 * @property {Task} [suite]
 * @property {{filepath: string}} file
 * @property {{state: string, errors?: unknown[]}} [result]
 * @property {Function[]} [onFinished]
 */

/**
 * @param {Task} task
 * @returns {string}
 */
function nameOf({ name, suite }) {
  return suite && !('filepath' in suite) ? `${nameOf(suite)} > ${name}` : name;
}

/** @param {Task} task */
function begin(task) {
  const test = tests.begin(task.file.filepath, nameOf(task), task.concurrent);
  test.inHook = () => task.result?.state !== 'run'; // the verdict is set before the afterEach hooks
  context.enter({ test });
  // These are called after those hooks, the first one last.
  (task.onFinished ??= []).unshift(() => {
    tests.end(test, task.result?.state === 'fail', task.result?.errors?.[0]);
    return drain(test);
  });
}

/** @param {Task | undefined} task */
function prepare(task) {
  if (task?.type !== 'test') {
    return;
  }
  if (!tests.isPicked(task.file.filepath, nameOf(task))) {
    task.mode = 'skip';
    return;
  }
  // This is still the tick of the test's suite. The result is set in the first that is the test's own.
  const { result } = task;
  Object.defineProperty(task, 'result', {
    configurable: true,
    enumerable: true,
    get: () => result,
    set(value) {
      Object.defineProperty(task, 'result', { value, writable: true });
      log.safely(() => begin(task));
    },
  });
}

/** @type {WeakSet<object>} */
const watched = new WeakSet();

/** @param {object} global */
function watch(global) {
  const state = Reflect.get(global, '__vitest_worker__');
  if (!state || watched.has(state)) {
    return;
  }
  watched.add(state);
  tests.claim();
  /** @type {Task | undefined} */
  let current = state.current;
  Object.defineProperty(state, 'current', {
    configurable: true,
    enumerable: true,
    get: () => current,
    set(task) {
      current = task;
      log.safely(() => prepare(task));
    },
  });
}

function install() {
  const { picked } = log.orders;
  if (picked && /[\\/]vitest(\.mjs)?$/.test(process.argv[1] ?? '')) {
    // The flag keeps one of the user's from taking the files for its value.
    process.argv.push('--no-cache', ...Object.keys(picked));
  }
  if (!process.env.VITEST) {
    return;
  }
  // By the time that it compiles a file of the user's, the state is there.
  const vm = require('node:vm');
  wrap(vm, 'runInThisContext', (call, args) => {
    log.safely(() => watch(globalThis));
    return call(args);
  });
  wrap(vm, 'runInContext', (call, args) => {
    log.safely(() => watch(Object(args[1])));
    return call(args);
  });
}

module.exports = { install };
