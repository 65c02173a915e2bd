// The helper for Node and Bun. The probe has each process load it, through NODE_OPTIONS
// or BUN_OPTIONS. It only writes a log, which package helpers reads.
'use strict';

function install() {
  const log = require('./log.js');
  try {
    require('./timers.js').install();
    require('./files.js').install();
    require('./children.js').install();
    require('./runners/index.js').install();
    // An ES module that imports a function by name must get the wrapped one too.
    require('node:module').syncBuiltinESMExports();
  } catch (error) {
    log.fault(error);
  }
}

// A process that has outlived the probe has no log, and older releases lack what the helper uses.
const oldestNode = 18;
if (process.env.AFTERCLOSE_HELPERS && parseInt(process.versions.node, 10) >= oldestNode) {
  install();
}

// Tools that walk the cache, to reload or to count modules, are to see only the user's.
// This file stays, since node --test may name it a second time.
for (const file of Object.keys(require.cache)) {
  if (file.startsWith(__dirname) && file !== __filename) {
    Reflect.deleteProperty(require.cache, file);
  }
}
