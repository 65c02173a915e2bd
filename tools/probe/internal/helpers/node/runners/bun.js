// Hooks that a preloaded file declares run around each test of bun test.
'use strict';

const context = require('../context.js');
const tests = require('../tests.js');
const { drain } = require('../timers.js');

/** @typedef {{state: string, errors?: unknown[]}} Result */
/** @typedef {{fullTestName: string, concurrent?: boolean, file: {filepath: string}, result?: Result}} Task */

/**
 * @param {() => Promise<void>} run
 * @param {{task: Task, skip(): void}} about
 */
async function around(run, about) {
  const { task } = about;
  if (!tests.isPicked(task.file.filepath, task.fullTestName)) {
    about.skip(); // which throws
  }
  const test = tests.begin(task.file.filepath, task.fullTestName, true);
  test.inHook = () => task.result?.state !== 'run';
  try {
    await context.run({ test }, run);
  } finally {
    tests.end(test, task.result?.state === 'fail', task.result?.errors?.[0]);
    await drain(test);
  }
}

function install() {
  const name = 'bun:test'; // which Node's tools cannot resolve
  try {
    require(name).aroundEach(around);
    tests.claim();
  } catch {
    // This is no bun test, or a release without that hook. The report says if no test was named.
  }
}

module.exports = { install };
