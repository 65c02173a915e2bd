// Keeps the helper from a child that may not read it, since Node does not start without its preload.
'use strict';

/**
 * @param {string} words the child's command line
 * @param {unknown} uid
 * @returns {boolean}
 */
function mayNotRead(words, uid) {
  return /--(experimental-)?permission\b/.test(words) || (typeof uid === 'number' && uid !== process.getuid?.());
}

/** @param {string} text */
const withoutHelper = (text) => text.replace(/--require "[^"]*afterclose-[^"]*preload\.js" ?/g, '');

/** @param {{args?: string[], uid?: number, envPairs?: string[]}} options those of ChildProcess.prototype.spawn */
function spare(options) {
  if (mayNotRead(String(options.args), options.uid)) {
    options.envPairs = options.envPairs?.map(withoutHelper);
  }
}

/**
 * @param {unknown[]} args those of spawnSync, execSync or execFileSync
 * @returns {unknown[]}
 */
function spareSync(args) {
  const words = args.filter((arg) => typeof arg === 'string' || Array.isArray(arg));
  /** @type {{uid?: number, env?: NodeJS.ProcessEnv}} */
  const options = Object(args.find((arg) => arg && !words.includes(/** @type {string} */ (arg))));
  const env = options.env ?? process.env;
  if (process.versions.bun || !env.NODE_OPTIONS || !mayNotRead(String(words), options.uid)) {
    return args;
  }
  return [...words, { ...options, env: { ...env, NODE_OPTIONS: withoutHelper(env.NODE_OPTIONS) } }];
}

module.exports = { spare, spareSync };
