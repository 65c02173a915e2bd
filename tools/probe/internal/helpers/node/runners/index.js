// Chooses the adapters that tell when a runner's tests begin and end. Each is in a file of its own.
'use strict';

const Module = require('node:module');
const log = require('../log.js');
const { wrap } = require('../wrap.js');
const jest = require('./jest.js');
const mocha = require('./mocha.js');

/** @type {[RegExp, (loaded: NodeJS.Module) => void][]} */
const onLoad = [
  [/[\\/]jest-circus[\\/](build[\\/])?runner\.js$/, jest.install],
  [/[\\/]@jest[\\/]test-sequencer[\\/]build[\\/]index\.js$/, jest.pickFiles],
  [/[\\/]mocha[\\/]lib[\\/]mocha\.c?js$/, mocha.install],
];

function install() {
  if (process.env.AFTERCLOSE_HELPERS_NESTED) {
    return;
  }
  if (process.versions.bun) {
    require('./bun.js').install();
    return;
  }
  require('./nodetest.js').install();
  require('./vitest.js').install();
  require('./playwright.js').install();
  wrap(Module.prototype, 'load', (call, args, loaded) => {
    const result = call(args);
    const adapt = onLoad.find(([file]) => file.test(String(args[0])))?.[1];
    log.safely(() => adapt?.(/** @type {NodeJS.Module} */ (loaded)));
    return result;
  });
}

module.exports = { install };
