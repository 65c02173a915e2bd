// What is the same for all runners: which tests run, and what each event says of who made it.
'use strict';

const context = require('./context.js');
const log = require('./log.js');
const stacks = require('./stacks.js');

/**
 * @typedef {object} Test
 * @property {number} id
 * @property {() => boolean} [inHook] for a runner whose hooks get no context of their own
 */

/** @type {Test[]} */
const running = [];
/** @type {(() => void)[]} */
const reporters = [];

/**
 * @param {string} file
 * @param {string} name
 * @param {boolean} [concurrent]
 * @returns {Test}
 */
function begin(file, name, concurrent) {
  if (concurrent || Object.keys(log.orders).length > 0) {
    context.activate();
  }
  const test = { id: log.add({ kind: 'begin', path: file, text: name }) };
  running.push(test);
  return test;
}

/**
 * @param {Test} test
 * @param {boolean} failed
 * @param {unknown} [error]
 */
function end(test, failed, error) {
  const index = running.indexOf(test);
  if (index < 0) {
    return;
  }
  running.splice(index, 1);
  reportUnfinished();
  // Only probe why needs the words of a failure.
  const wanted = failed && log.orders.survey;
  const text = wanted ? String(Reflect.get(Object(error), 'message') ?? error ?? '').slice(0, 2000) : undefined;
  log.add({ kind: 'end', test: test.id, failed, text });
}

/** @param {() => void} reporter logs what is unfinished, and is called before each removal and each test's end */
function onCheck(reporter) {
  reporters.push(reporter);
}

function reportUnfinished() {
  reporters.forEach((reporter) => reporter());
}

/**
 * Returns the context of the code that is running. A callback that nothing
 * has followed, such as a socket's, is taken to work for the test that runs now.
 * @returns {import('./context.js').Context}
 */
function currentContext() {
  return context.get() ?? { test: running.at(-1) };
}

/**
 * Returns the context of a callback that is scheduled now. All the steps that follow a timer are that timer's
 * work, and a library's steps belong to the user's line that has led to them.
 * @param {import('./context.js').Context} from
 * @param {'timer' | 'task'} how
 * @param {import('./stacks.js').Site} site
 * @returns {import('./context.js').Context}
 */
function setOff(from, how, site) {
  const inLibrary = site.calls.every(({ key }) => key.includes('node_modules'));
  const continues = from.origin && (inLibrary || (how === 'task' && from.origin.how === 'timer'));
  return continues ? from : { ...from, origin: { how, site, since: log.latest() } };
}

/**
 * Returns the fields that say who makes an event.
 * @param {import('./stacks.js').Site} site
 * @param {import('./context.js').Context} [from]
 * @returns {Record<string, unknown>}
 */
function who(site, from = currentContext()) {
  const { test, origin } = from;
  return {
    site: stacks.id(site),
    test: test?.id,
    hook: from.hook || test?.inHook?.(),
    origin: origin && { how: origin.how, site: stacks.id(origin.site), since: origin.since },
  };
}

/**
 * Reports whether a hidden run wants a test. Its parents and its subtests run with it.
 * @param {string} file
 * @param {string} name
 * @returns {boolean}
 */
function isPicked(file, name) {
  const { picked } = log.orders;
  const related = (/** @type {string} */ other) =>
    `${other} > `.startsWith(`${name} > `) || name.startsWith(`${other} > `);
  return !picked || (picked[file] ?? []).some(related);
}

/** Says that tests run here. A runner that one of them starts is then only a child, and is left as it is. */
function claim() {
  process.env.AFTERCLOSE_HELPERS_NESTED = '1';
}

module.exports = { begin, end, onCheck, reportUnfinished, currentContext, setOff, who, isPicked, claim };
