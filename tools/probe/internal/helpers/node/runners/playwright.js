// A worker of Playwright's runs one test at a time, and sends its parent a message before and after.
'use strict';

const { resolve } = require('node:path');
const context = require('../context.js');
const log = require('../log.js');
const tests = require('../tests.js');
const { wrap } = require('../wrap.js');

/** @typedef {{config: {rootDir: string}, titlePath: string[], duration: number}} TestInfo */
/** @typedef {{status?: string, expectedStatus?: string, errors?: unknown[]}} Result */

/** @type {{currentTestInfo(): TestInfo} | undefined} */
let globals;
/** @type {tests.Test | undefined} */
let current;

/** @param {{method?: string, params?: Result} | undefined} message */
function hear(message) {
  if (message?.method === 'testBegin') {
    const isGlobals = (/** @type {string} */ file) => /playwright.*[\\/]lib[\\/](common[\\/])?globals\.js$/.test(file);
    globals ??= require.cache[Object.keys(require.cache).find(isGlobals) ?? '']?.exports;
    const info = /** @type {TestInfo} */ (globals?.currentTestInfo());
    const [file, ...titles] = info.titlePath;
    tests.claim();
    current = tests.begin(resolve(info.config.rootDir, file), titles.join(' > '));
    current.inHook = () => info.duration > 0; // it is set when the test's body has ended
    context.enter({ test: current });
  } else if (message?.method === 'testEnd' && current) {
    const { status, expectedStatus, errors } = message.params ?? {};
    tests.end(current, status !== expectedStatus && status !== 'skipped', errors?.[0]);
  }
}

/** @param {string} text */
const literally = (text) => text.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&');

/** @param {Record<string, string[]>} picked */
function pick(picked) {
  const titles = Object.values(picked).flatMap((names) => names.map((name) => name.split(' > ').at(-1) ?? ''));
  process.argv.push(`--grep=${titles.map(literally).join('|')}`);
}

function install() {
  const [, script = '', command] = process.argv;
  if (!script.includes('playwright')) {
    return;
  }
  if (log.orders.picked && command === 'test') {
    pick(log.orders.picked);
  }
  wrap(process, 'send', (call, args) => {
    log.safely(() => hear(Reflect.get(Object(args[0]), 'params')));
    return call(args);
  });
}

module.exports = { install };
