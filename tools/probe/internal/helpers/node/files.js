// Logs the calls that add a name to a directory, and those that remove a directory.
'use strict';

const fs = require('node:fs');
const { sep } = require('node:path');
const { fileURLToPath } = require('node:url');
const { absolute } = require('./absolute.js');
const calls = require('./calls.js');
const context = require('./context.js');
const log = require('./log.js');
const opens = require('./opens.js');
const stacks = require('./stacks.js');
const tests = require('./tests.js');
const { wrap } = require('./wrap.js');

const { existsSync, lstatSync } = fs;

/**
 * Returns the path that an argument names, or "" if it is a descriptor or a mistake.
 * @param {unknown} arg
 * @returns {string}
 */
function pathOf(arg) {
  const href = Reflect.get(Object(arg), 'href');
  if (typeof href === 'string') {
    return href.startsWith('file:') ? fileURLToPath(href) : '';
  }
  return typeof arg === 'string' || Buffer.isBuffer(arg) ? absolute(String(arg)) : '';
}

/** @type {Map<string, calls.Watched>} who made each stream that has yet to open its file, which it does a tick later */
const streams = new Map();

/**
 * @param {string} op as in package trace
 * @param {string} path
 * @param {boolean} background
 * @param {calls.Watched} [watched]
 * @returns {calls.Watched | undefined}
 */
function write(op, path, background, watched = calls.here()) {
  if (!path) {
    return undefined;
  }
  watched.path = path;
  watched.id = log.add({ kind: 'write', op, path, background, ...tests.who(watched.site, watched.from) });
  return watched;
}

/**
 * @param {string} op
 * @param {number} index of the argument that is the new name
 * @returns {calls.Begin}
 */
function writing(op, index) {
  return (args, background) => write(op, pathOf(args[index]), background);
}

/** @type {calls.Begin} */
function mkdir(args, background) {
  const watched = write('mkdir', pathOf(args[0]), background);
  // A runner makes folders for its caches.
  if (watched?.from.test || watched?.site.calls.some(({ key }) => !key.includes('node_modules'))) {
    context.activate();
  }
  return watched;
}

/** @type {calls.Begin} */
function mkdtemp(args, background) {
  const watched = mkdir([`${pathOf(args[0])}XXXXXX`], background);
  return watched && { ...watched, succeeded: (path) => ({ path: pathOf(path), unique: true }) };
}

/** @type {calls.Begin} */
function open([file, flags], background) {
  const path = pathOf(file);
  const creates = typeof flags === 'number' ? flags & fs.constants.O_CREAT : /^[was]/.test(String(flags));
  if (!creates && !context.isActive()) {
    return undefined;
  }
  const watched = streams.get(path) ?? calls.here();
  streams.delete(path);
  watched.path = path;
  watched.succeeded = (result) => opens.note(result, watched);
  return creates ? write('create', path, background, watched) : watched;
}

/** @type {calls.Begin} */
function read(args, background) {
  if (!background || !context.isActive()) {
    return undefined;
  }
  return { site: stacks.passing(), from: tests.currentContext(), path: pathOf(args[0]) };
}

/**
 * @param {string} path
 * @returns {boolean}
 */
function isDirectory(path) {
  try {
    return lstatSync(path).isDirectory();
  } catch {
    return false;
  }
}

/** @type {calls.Begin} */
function remove([name, options], background) {
  const path = pathOf(name);
  // Node's own rm calls rmdir for each directory.
  const isStep = [...calls.underWay].some(({ removes }) => removes && `${path}${sep}`.startsWith(removes));
  if (!path || isStep || !isDirectory(path)) {
    return undefined;
  }
  const recursive = Boolean(Reflect.get(Object(options), 'recursive'));
  // An unfinished write whose file is there already may have been seen to happen, and waited for in that way.
  const missing = [...calls.underWay].filter((w) => w.id && w.path?.startsWith(path + sep) && !existsSync(w.path));
  const watched = calls.here();
  tests.reportUnfinished();
  opens.report(path);
  watched.id = log.add({
    kind: 'remove',
    path,
    recursive,
    missing: missing.map((w) => w.id),
    background,
    ...tests.who(watched.site, watched.from),
  });
  watched.removes = recursive ? path + sep : undefined;
  watched.succeeded = () => ({}); // its end is logged in any case
  return watched;
}

/** @type {Record<string, calls.Begin>} */
const functions = {
  writeFile: writing('create', 0),
  appendFile: writing('create', 0),
  copyFile: writing('create', 1),
  cp: writing('create', 1),
  rename: writing('rename', 1),
  link: writing('link', 1),
  symlink: writing('symlink', 1),
  mkdir,
  mkdtemp,
  open,
  rm: remove,
  rmdir: remove,
  readFile: read,
  readdir: read,
  stat: read,
  lstat: read,
  access: read,
  unlink: read,
};

function install() {
  for (const [name, begin] of Object.entries(functions)) {
    wrap(fs, name, calls.withCallback(begin));
    wrap(fs.promises, name, calls.withPromise(begin));
    if (begin !== read) {
      wrap(fs, name + 'Sync', calls.synchronous(begin));
    }
  }
  for (const name of ['createWriteStream', 'createReadStream']) {
    wrap(fs, name, (call, args) => {
      if (context.isActive() && typeof args[0] === 'string') {
        streams.set(pathOf(args[0]), calls.here());
      }
      return call(args);
    });
  }
  /** @type {calls.Begin} */
  const bunWrite = ([file]) => write('create', pathOf(Reflect.get(Object(file), 'name') ?? file), true);
  wrap(Reflect.get(globalThis, 'Bun') ?? {}, 'write', calls.withPromise(bunWrite));
  opens.install();
}

module.exports = { install };
