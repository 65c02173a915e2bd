'use strict';

/** @typedef {(call: (args: unknown[]) => unknown, args: unknown[], self: unknown) => unknown} Around */

/**
 * Has the calls of a method go through around. A proxy keeps the method's name,
 * length and properties, such as the one that util.promisify looks for.
 * @param {object} owner
 * @param {string} name
 * @param {Around} around
 */
function wrap(owner, name, around) {
  const original = Reflect.get(owner, name);
  if (typeof original !== 'function') {
    return; // not every release has every function
  }
  /** @type {ProxyHandler<Function>} */
  const handler = {
    apply: (target, self, args) => around((actual) => Reflect.apply(target, self, actual), args, self),
  };
  Reflect.set(owner, name, new Proxy(original, handler));
}

module.exports = { wrap };
