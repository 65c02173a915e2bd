// Finds the file and the line that the user wrote, for a place in the code that runs.
'use strict';

const { readFileSync } = require('node:fs');
const Module = require('node:module');
const { fileURLToPath, pathToFileURL } = require('node:url');

/** @typedef {{file: string, line: number}} Place */
/** @typedef {Place & {function: string}} Frame */

const RealError = Error;
/** @type {Map<string, {map: Module.SourceMap, base: URL} | undefined>} */
const maps = new Map();

/** @param {string} name a path or a URL */
function toPath(name) {
  return name.startsWith('file:') ? fileURLToPath(name) : name;
}

/**
 * Asks the runner. One that compiles the tests keeps their maps to itself, but formats stacks with them.
 * @param {NodeJS.CallSite} call
 * @returns {Place | undefined}
 */
function byRunner(call) {
  const text = RealError.prepareStackTrace?.(new RealError(), [call]);
  const match = /\n\s*at (?:async )?(?:.*? \()?(.+):(\d+):\d+\)?$/.exec(String(text));
  return match ? { file: toPath(match[1]), line: Number(match[2]) } : undefined;
}

/**
 * Returns the map of a file that a loader has compiled, or that was compiled beforehand.
 * @param {string} name
 * @returns {{map: Module.SourceMap, base: URL} | undefined}
 */
function readMap(name) {
  const file = pathToFileURL(toPath(name));
  const known = Module.findSourceMap(name);
  if (known) {
    return { map: known, base: file };
  }
  const link = /\/\/# sourceMappingURL=(\S+)\s*$/.exec(readFileSync(file, 'utf8'))?.[1];
  if (!link) {
    return undefined;
  }
  const inline = link.startsWith('data:');
  const base = inline ? file : new URL(link, file);
  const text = inline ? Buffer.from(link.slice(link.indexOf(',') + 1), 'base64') : readFileSync(base, 'utf8');
  return { map: new Module.SourceMap(JSON.parse(String(text))), base };
}

/**
 * @param {string} name
 * @param {number} line
 * @param {number} column
 * @returns {Place | undefined}
 */
function byMap(name, line, column) {
  if (!maps.has(name)) {
    maps.set(name, undefined); // if it cannot be read, it is not tried again
    maps.set(name, readMap(name));
  }
  const found = maps.get(name);
  const entry = found?.map.findEntry(line - 1, column - 1);
  if (!found || !entry || !('originalSource' in entry)) {
    return undefined;
  }
  return { file: fileURLToPath(new URL(entry.originalSource, found.base)), line: entry.originalLine + 1 };
}

/**
 * @param {NodeJS.CallSite} call
 * @returns {Place}
 */
function placeOf(call) {
  const name = call.getFileName() ?? '';
  const plain = { file: toPath(name), line: call.getLineNumber() ?? 0 };
  // Bun has mapped it already, and a dependency's sources are seldom there.
  if (process.versions.bun || plain.file.includes('node_modules')) {
    return plain;
  }
  try {
    const mapped = byRunner(call);
    if (mapped && (mapped.file !== plain.file || mapped.line !== plain.line)) {
      return mapped;
    }
    return byMap(name, plain.line, call.getColumnNumber() ?? 1) ?? plain;
  } catch {
    return plain; // the file or its map has gone, or is no file
  }
}

/**
 * @param {NodeJS.CallSite} call
 * @returns {string}
 */
function nameOf(call) {
  const name = call.getFunctionName() || '<anonymous>';
  // An async frame has no receiver, so a class would give one function two names.
  return name.slice(name.lastIndexOf('.') + 1);
}

/**
 * @param {NodeJS.CallSite} call
 * @returns {Frame}
 */
function locate(call) {
  return { function: nameOf(call), ...placeOf(call) };
}

module.exports = { locate };
