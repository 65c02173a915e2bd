// A late write in a program that is no test.
'use strict';
const fs = require('node:fs');

const dir = fs.mkdtempSync(require('node:os').tmpdir() + '/script-');
setTimeout(() => fs.mkdirSync(dir + '/late', { recursive: true }), 500);
fs.rmSync(dir, { recursive: true });
