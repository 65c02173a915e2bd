// Takes stacks. Each distinct one is a site, which is mapped to its sources and logged just once.
'use strict';

const log = require('./log.js');
const { locate } = require('./sources.js');

/**
 * @typedef {object} Call
 * @property {string} key the same for each call from this place
 * @property {string} within the same for all places in one function
 * @property {NodeJS.CallSite} raw
 */

/** @typedef {{key: string, calls: Call[], id: number}} Site its id is 0 until it is logged */

// With more, each stack costs more. With fewer, a library's frames crowd out the user's.
const depth = 30;
// Beyond this, the sites are forgotten and logged anew.
const maxSites = 20_000;

const RealError = Error;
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

/** @returns {Call[]} */
function currentCalls() {
  const calls = [];
  for (const raw of rawCalls()) {
    const file = raw.getFileName();
    // The runtime's own files have no folder.
    if (file && /[\\/]/.test(file) && !/^(node|bun|internal):/.test(file) && !file.startsWith(__dirname)) {
      const key = `${file}:${raw.getLineNumber()}:${raw.getColumnNumber()}`;
      const start = `${raw.getEnclosingLineNumber?.()}:${raw.getEnclosingColumnNumber?.()}`; // which Bun lacks
      calls.push({ key, within: `${file}:${start}:${raw.getFunctionName()?.split('.').at(-1)}`, raw });
    }
  }
  return calls;
}

/**
 * @param {Call[]} calls
 * @returns {Site}
 */
function siteOf(calls) {
  const key = calls.map((call) => call.key).join();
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
  site.id ||= log.add({ kind: 'site', frames: site.calls.map((call) => locate(call.key, call.raw)) });
  return site.id;
}

module.exports = { here, awaiters, wokenBy, id };
