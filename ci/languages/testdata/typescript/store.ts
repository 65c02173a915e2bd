// The types move each line away from where it is in the compiled code.
import { mkdtemp, readFile, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

interface Entry {
  name: string;
  text: string;
}

type Declare = (name: string, body: () => Promise<void>) => unknown;

const sleep = (ms: number) => new Promise((done) => setTimeout(done, ms));

async function save(dir: string, entry: Entry): Promise<void> {
  await readFile(join(dir, 'fixture')).catch(() => {});
  await writeFile(join(dir, entry.name), entry.text); // @write careless
}

async function inDirectory(work: (dir: string) => Promise<void>): Promise<void> {
  const dir = await mkdtemp(join(tmpdir(), 'store-'));
  await writeFile(join(dir, 'fixture'), '');
  await work(dir);
  await rm(dir, { recursive: true });
}

// Where they run side by side, the careless test is neither the first to begin nor the last.
export function declare(test: Declare): void {
  const careful = () => inDirectory((dir) => sleep(100).then(() => save(dir, { name: 'kept', text: '' })));
  test('careful', careful);
  test('careless', () =>
    inDirectory(async (dir) => {
      await sleep(20);
      save(dir, { name: 'late', text: '' }).catch(() => {}); // @origin careless
    }));
  test('careful too', careful);
}
