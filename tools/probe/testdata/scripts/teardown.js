// Usage: node teardown.js CASE
'use strict';
const assert = require('node:assert');
const fs = require('node:fs');
const os = require('node:os');
const path = require('node:path');

const dir = fs.mkdtempSync(path.join(os.tmpdir(), 'node-'));
const late = path.join(dir, 'late');
fs.writeFileSync(path.join(dir, 'fixture'), '');

const cases = {
  async unawaited() {
    fs.promises.writeFile(late, '').catch(() => {});
    await fs.promises.rm(dir, { recursive: true });
  },
  timer() {
    setTimeout(() => fs.mkdirSync(late, { recursive: true }), 500);
    fs.rmSync(dir, { recursive: true });
  },
  async sound() {
    await fs.promises.writeFile(late, '');
    await fs.promises.rm(dir, { recursive: true });
    await assert.rejects(fs.promises.writeFile(late, ''));
  },
};
cases[process.argv[2]]();
