'use strict';
const assert = require('node:assert');
const { spawn } = require('node:child_process');
const { once } = require('node:events');
const fs = require('node:fs');
const os = require('node:os');
const path = require('node:path');
const { test } = require('node:test');
const { setTimeout: sleep } = require('node:timers/promises');

const start = () => spawn(process.execPath, [path.join(__dirname, 'server.js')]); // @spawn sleeps, and stops its server

test('sleeps, and stops its server', async () => {
  const child = start();
  await sleep(800);
  child.kill();
  const [status] = await once(child, 'exit');
  assert.strictEqual(status, 0, 'the server did not shut down in good order');
});

test('waits, and stops its server', async () => {
  const child = start();
  await once(child.stdout, 'data');
  child.kill();
  const [status] = await once(child, 'exit');
  assert.strictEqual(status, 0);
});

test('sleeps, and reads', async () => {
  const file = path.join(fs.mkdtempSync(path.join(os.tmpdir(), 'why-')), 'state');
  fs.promises.writeFile(file, 'saved'); // @write sleeps, and reads
  await sleep(800);
  assert.ok(fs.existsSync(file), 'nothing was saved');
});
