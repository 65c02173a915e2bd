// What each runner's tests do with a directory that is removed after them. A comment
// of the form "@WORD TEST" marks a line that the finding of that test must name.
'use strict';
const assert = require('node:assert');
const { execFileSync, execSync, spawn } = require('node:child_process');
const { once } = require('node:events');
const fs = require('node:fs');
const net = require('node:net');
const { join } = require('node:path');
const { inspect } = require('node:util');

const ignore = () => {};
const sleep = (ms) => new Promise((done) => setTimeout(done, ms));
const tries = (write) => {
  try {
    write();
  } catch {
    // the directory has gone
  }
};

async function refresh(dir) {
  await fs.promises.readFile(__filename);
  await fs.promises.writeFile(join(dir, 'refreshed'), ''); // @write floats
}

function journal(dir) {
  fs.stat(__filename, () => { // @origin calls back
    fs.writeFile(join(dir, 'journal'), '', ignore); // @write calls back
  });
}

async function startDaemon(dir) {
  const child = spawn(process.execPath, [join(__dirname, 'daemon.cjs'), dir]); // @spawn kills
  await once(child.stdout, 'data');
  return child;
}

const racy = {
  floats(dir) {
    refresh(dir).catch(ignore); // @origin floats
  },
  'calls back': journal,
  async 'wins by luck'(dir) {
    fs.promises.mkdir(join(dir, 'lucky')).catch(ignore); // @write wins by luck
    for (let i = 0; i < 5; i++) {
      await fs.promises.readFile(__filename);
    }
  },
  debounces(dir) {
    const save = () => fs.writeFileSync(join(dir, 'debounced'), ''); // @write debounces
    setTimeout(() => tries(save), 300); // @origin debounces
  },
  'leaves a writer'(dir) {
    spawn('sh', ['-c', 'sleep 0.3; touch "$0/late"', dir], { stdio: 'ignore' }); // @spawn leaves a writer
  },
  'leaves a quick writer'(dir) {
    if (process.versions.bun) {
      return; // which does not tell whether anything listens for a child's end
    }
    spawn('touch', [join(dir, 'quick')], { stdio: 'ignore' }); // @spawn leaves a quick writer
    execFileSync('sleep', ['0.05']);
  },
  async kills(dir) {
    const child = await startDaemon(dir);
    child.kill('SIGKILL'); // @kill kills
    await sleep(30);
  },
  async 'leaves a stream'(dir) {
    const stream = fs.createWriteStream(join(dir, 'stream')); // @open leaves a stream
    await once(stream, 'open');
    fs.readFileSync(join(dir, 'stream'));
  },
  'leaves a FIFO'(dir) {
    execFileSync('mkfifo', [join(dir, 'fifo')]);
    fs.openSync(join(dir, 'fifo'), 'r+'); // @open leaves a FIFO
  },
  async 'leaves a socket'(dir) {
    const server = net.createServer().listen(join(dir, 'socket')); // @open leaves a socket
    await once(server, 'listening');
    server.unref();
  },
  'leaves a child'() {
    spawn('sleep', ['600'], { stdio: 'ignore', detached: true }).unref(); // @spawn leaves a child
  },
  'leaves a grandchild'() {
    execSync('tail -f /dev/null >/dev/null 2>&1 &', { stdio: 'ignore' }); // @spawn leaves a grandchild
  },
};

const exits = [];
const sound = {
  async 'awaits several'(dir) {
    await Promise.all([refresh(dir), fs.promises.mkdir(join(dir, 'a')), fs.promises.writeFile(join(dir, 'b'), '')]);
  },
  'clears its timer'(dir) {
    clearTimeout(setTimeout(() => fs.writeFileSync(join(dir, 'never'), ''), 100));
  },
  async 'kills and waits'(dir) {
    const child = await startDaemon(dir);
    child.kill('SIGKILL');
    await once(child, 'exit');
  },
  async 'kills and reads to the end'(dir) {
    const child = await startDaemon(dir);
    child.kill('SIGKILL');
    await once(child.stdout, 'close');
  },
  async 'kills and awaits an answer'(dir) {
    const child = await startDaemon(dir);
    child.kill();
    await once(child.stdout, 'data');
    // It lives on until its directory has gone.
    exits.push(once(child, 'exit'));
  },
  async 'outlives those children'() {
    await Promise.all(exits);
  },
  'starts a child that may read nothing'() {
    const flag = process.allowedNodeEnvironmentFlags.has('--permission') ? '--permission' : '--experimental-permission';
    const env = { ...process.env, NODE_OPTIONS: process.env.NODE_OPTIONS.replace(/--require "[^"]*\.cjs"/, '') };
    if (!process.versions.bun) {
      execFileSync(process.execPath, [flag, '--no-warnings', '--eval', '0'], { env });
    }
  },
  async 'removes it under a timer'(dir) {
    const own = fs.mkdtempSync(join(dir, 'own-'));
    const failed = new Promise((done) => setTimeout(() => fs.writeFile(join(own, 'x'), '', done), 20));
    fs.rmSync(own, { recursive: true });
    assert.strictEqual((await failed).code, 'ENOENT');
  },
  async 'wipes it and goes on'(dir) {
    await fs.promises.rm(dir, { recursive: true });
    await assert.rejects(fs.promises.writeFile(join(dir, 'x'), ''));
    await fs.promises.mkdir(dir);
    await refresh(dir);
  },
  async polls(dir) {
    fs.promises.mkdir(join(dir, 'made')).catch(ignore);
    while (!fs.existsSync(join(dir, 'made'))) {
      await sleep(1);
    }
  },
  async 'takes turns at a lock'(dir) {
    const turn = async () => {
      while (await fs.promises.mkdir(join(dir, 'lock')).then(() => false, () => true));
      await fs.promises.rmdir(join(dir, 'lock'));
    };
    await Promise.all([turn(), turn(), turn()]);
  },
  async 'closes its stream'(dir) {
    await once(fs.createWriteStream(join(dir, 'stream')).end('text'), 'close');
  },
  'has its own preload'() {
    assert.strictEqual(process.env.PRELOADED, 'yes');
    assert.strictEqual(fs.writeFile.name, 'writeFile');
    // Some runners put symbols of their own on promises.
    if (process.argv[1].endsWith('mocha')) {
      assert.strictEqual(inspect(Promise.resolve(1)), 'Promise { 1 }');
    }
  },
};

const shapes = Object.entries(process.env.SHAPES === 'sound' ? sound : racy);

// Declares the tests, given a runner's functions.
exports.declare = (test, beforeEach, afterEach) => {
  let dir;
  beforeEach(() => {
    dir = fs.mkdtempSync(join(require('node:os').tmpdir(), 'shape-'));
    fs.writeFileSync(join(dir, 'fixture'), '');
  });
  afterEach(async () => {
    await fs.promises.rm(dir, { recursive: true });
  });
  for (const [name, shape] of shapes) {
    test(name, async () => {
      await shape(dir);
    });
  }
};
