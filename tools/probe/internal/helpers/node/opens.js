// Knows who opened each file and each Unix socket, and lists those that are open in a directory.
'use strict';

const { existsSync, readdirSync, readlinkSync, realpathSync } = require('node:fs');
const { sep } = require('node:path');
const { absolute } = require('./absolute.js');
const calls = require('./calls.js');
const log = require('./log.js');
const tests = require('./tests.js');
const { wrap } = require('./wrap.js');

/** @type {Map<number, calls.Watched>} by descriptor, and so never more than can be open */
const openers = new Map();
/** @type {Map<import('node:net').Server, calls.Watched>} */
const servers = new Map();
/** @type {Set<string>} the runtime's pipes and the like, which are most of the descriptors, and costly to look at */
let fromStart = new Set();

/**
 * @param {unknown} opened a descriptor or a FileHandle
 * @param {calls.Watched} by
 */
function note(opened, by) {
  const fd = Number(Reflect.get(Object(opened), 'fd') ?? opened);
  openers.set(fd, by);
  fromStart.delete(String(fd)); // the program has closed that one
}

/**
 * @param {string} fd
 * @returns {string}
 */
function target(fd) {
  const link = `/proc/self/fd/${fd}`;
  try {
    return existsSync(link) ? readlinkSync(link) : ''; // the listing's own has gone, and an error costs more
  } catch {
    return ''; // another thread has closed it
  }
}

/**
 * @param {string} path
 * @param {calls.Watched | undefined} by
 */
function reportOne(path, by) {
  log.add({ kind: 'open', path, held: true, ...(by && tests.who(by.site, by.from)) });
}

/** @param {string} dir which is about to be removed */
function report(dir) {
  for (const [server, by] of servers) {
    if (!server.listening) {
      servers.delete(server);
    } else if (by.path?.startsWith(dir + sep)) {
      reportOne(by.path, by);
    }
  }
  if (process.platform !== 'linux') {
    return;
  }
  const real = realpathSync.native(dir);
  // A call that is under way closes its own file.
  const busy = new Set([...calls.underWay].map(({ path }) => path?.replace(dir, () => real)));
  for (const fd of readdirSync('/proc/self/fd')) {
    const path = fromStart.has(fd) ? '' : target(fd);
    // A file that has been unlinked is in nobody's way.
    if (path.startsWith(real + sep) && !busy.has(path) && existsSync(path)) {
      const by = openers.get(Number(fd));
      // The number may have been used again, by native code.
      reportOne(path, by?.path?.replace(dir, () => real) === path ? by : undefined);
    }
  }
}

function install() {
  if (process.platform === 'linux' && existsSync('/proc/self/fd')) {
    fromStart = new Set(readdirSync('/proc/self/fd').filter((fd) => /^(pipe|socket|anon_inode):/.test(target(fd))));
  }
  wrap(require('node:net').Server.prototype, 'listen', (call, args, server) => {
    const path = Reflect.get(Object(args[0]), 'path') ?? args[0];
    if (typeof path === 'string' && Number.isNaN(Number(path))) {
      servers.set(/** @type {import('node:net').Server} */ (server), { ...calls.here(), path: absolute(path) });
    }
    return call(args);
  });
}

module.exports = { install, note, report };
