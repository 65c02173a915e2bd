// Delays a file call for probe why. Node gives such calls to a pool of threads, and promises no order among them.
'use strict';

const log = require('./log.js');
const tests = require('./tests.js');
const { realTimeout } = require('./timers.js');

/** @type {Set<string>} */
const logged = new Set();

/**
 * Returns a promise of the pause's end, if there is to be one before a call from this site.
 * @param {import('./stacks.js').Site} site
 * @returns {Promise<void> | undefined}
 */
function pauseAt(site) {
  const { survey, pauses } = log.orders;
  const call = (survey || pauses) && site.calls.find(({ key }) => !key.includes('node_modules'));
  if (!call) {
    return undefined;
  }
  const { file, line } = call.frame;
  const ms = pauses?.find((pause) => pause.file === file && pause.line === line)?.ms;
  const who = tests.who(site);
  const key = `${who.site} ${who.test}`;
  if (!logged.has(key)) {
    logged.add(key);
    log.add({ kind: 'place', path: file, line, ms, ...who });
  }
  return ms === undefined ? undefined : new Promise((done) => realTimeout(done, ms));
}

module.exports = { pauseAt };
