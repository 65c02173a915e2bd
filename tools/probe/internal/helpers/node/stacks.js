// Takes stacks. Each distinct one is a site, which is mapped to its sources and logged just once.
'use strict';

const log = require('./log.js');
const { locate } = require('./sources.js');

/**
 * @typedef {object} Call
 * @property {string} key the same for each call from this place
 * @property {number} number likewise
 * @property {string} within the same for all places in one function
 * @property {import('./sources.js').Frame} frame
 */

/** @typedef {{key: string, calls: Call[], id: number}} Site its id is 0 until it is logged */

// With more, each stack costs more. With fewer, a library's frames crowd out the user's.
const depth = 30;
// Beyond this, the sites are forgotten and logged anew.
const maxSites = 20_000;

const RealError = Error;
// The runtime's own files have no folder, or a scheme of its own.
const isFile = /^(?!bun:|internal:).*[\\/]/;
/** @type {Map<string, Call>} by key, and so no more than the program has calls */
const known = new Map();
/** @type {Map<string, Site>} */
const sites = new Map();
/** @type {Site | undefined} where the timer or the file call was made that has most recently ended */
let waker;

/** @returns {NodeJS.CallSite[]} */
function rawCalls() {
  const { prepareStackTrace, stackTraceLimit } = RealError;
  /** @type {{stack?: unknown}} */
  const holder = {};
  // A frozen Error refuses these, and the stack is then text.
  Reflect.set(RealError, 'stackTraceLimit', depth);
  Reflect.set(RealError, 'prepareStackTrace', (/** @type {Error} */ _, /** @type {unknown} */ calls) => calls);
  try {
    RealError.captureStackTrace(holder, rawCalls);
    return Array.isArray(holder.stack) ? holder.stack : [];
  } finally {
    Reflect.set(RealError, 'prepareStackTrace', prepareStackTrace);
    Reflect.set(RealError, 'stackTraceLimit', stackTraceLimit);
  }
}

/**
 * @param {string} file
 * @param {NodeJS.CallSite} raw
 * @returns {Call}
 */
function callOf(file, raw) {
  const key = `${file}:${raw.getLineNumber()}:${raw.getColumnNumber()}`;
  let call = known.get(key);
  if (!call) {
    const start = `${raw.getEnclosingLineNumber?.()}:${raw.getEnclosingColumnNumber?.()}`; // which Bun lacks
    const within = `${file}:${start}:${raw.getFunctionName()?.split('.').at(-1)}`;
    // The CallSite is not kept, since it holds on to its function and all that this can reach.
    call = { key, number: known.size, within, frame: locate(raw) };
    known.set(key, call);
  }
  return call;
}

/** @returns {Call[]} */
function currentCalls() {
  const calls = [];
  for (const raw of rawCalls()) {
    const file = raw.getFileName();
    if (file && !file.startsWith('node:') && !file.startsWith(__dirname) && isFile.test(file)) {
      calls.push(callOf(file, raw));
    }
  }
  return calls;
}

/**
 * @param {Call[]} calls
 * @returns {Site}
 */
function siteOf(calls) {
  const key = calls.map((call) => call.number).join();
  let site = sites.get(key);
  if (!site) {
    if (sites.size === maxSites) {
      sites.clear();
    }
    site = { key, calls, id: 0 };
    sites.set(key, site);
  }
  return site;
}

/**
 * Returns the site of the caller. After an await, a function whose promise was dropped has no
 * callers on its stack. They are on that of the call that it awaited, which has just ended.
 * @returns {Site}
 */
function here() {
  const calls = currentCalls();
  const outermost = calls.at(-1)?.within;
  const resumed = waker?.calls.findLastIndex((call) => call.within === outermost) ?? -1;
  if (waker && resumed >= 0) {
    calls.push(...waker.calls.slice(resumed + 1, resumed + 1 + depth - calls.length));
  }
  return siteOf(calls);
}

/**
 * Is like here, for a step that writes nothing itself. A program makes very many.
 * @returns {Site}
 */
function passing() {
  return log.brief ? siteOf([]) : here();
}

/**
 * Returns the functions that await the caller, when that is called from an async function.
 * @returns {Site}
 */
function awaiters() {
  return siteOf(currentCalls());
}

/** @param {Site | undefined} site */
function wokenBy(site) {
  waker = site;
}

/**
 * Returns the id of a site in the log.
 * @param {Site} site
 * @returns {number}
 */
function id(site) {
  site.id ||= log.add({ kind: 'site', frames: site.calls.map((call) => call.frame) });
  return site.id;
}

module.exports = { here, passing, awaiters, wokenBy, id };
