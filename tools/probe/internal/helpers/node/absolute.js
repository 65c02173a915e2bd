'use strict';

// These are taken now, since tests spy on them. Given a relative path alone, resolve would call the spy.
const { isAbsolute, resolve } = require('node:path');
const { cwd } = process;

/** @param {string} path */
const absolute = (path) => (isAbsolute(path) ? resolve(path) : resolve(cwd(), path));

module.exports = { absolute };
