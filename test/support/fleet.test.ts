import { appendFileSync, cpSync } from 'node:fs';
import { join } from 'node:path';
import { ChannelClosedError } from './channel';
import { startFleet, type Fleet, type FleetOptions } from './fleet';
import type probe from './fleetProbe';
import { createWorkspace } from './workspace';

let fleet: Fleet<typeof probe> | undefined;
afterEach(() => fleet?.stop());

async function start(options: Partial<FleetOptions<typeof probe>> = {}) {
  const worker = join(__dirname, 'fleetProbe.ts');
  return (fleet = await startFleet<typeof probe>({ worker, size: 2, config: () => ({}), ...options }));
}

test('an error keeps its code on the way from the parent to an instance and back', async () => {
  const error = Object.assign(new Error('no'), { extensions: { code: 'FORBIDDEN' } });
  const { at } = await start({ size: 1, parent: () => ({ ask: () => Promise.reject(error) }) });

  await expect(at(0).call.askParent()).rejects.toMatchObject({ message: 'no', extensions: error.extensions });
});

test('a frozen instance answers only once it is thawed', async () => {
  const { at } = await start();
  let answered = false;
  at(0).freeze();
  const call = at(0)
    .call.pid()
    .then(() => (answered = true));
  for (let i = 0; i < 100; i++) await at(1).call.pid();
  expect(answered).toBe(false);

  at(0).thaw();
  expect(await call).toBe(true);
});

test('stop ends frozen instances too, and later calls reject', async () => {
  const { at, stop } = await start({ size: 1 });
  const pid = await at(0).call.pid();
  at(0).freeze();
  await stop();

  expect(() => process.kill(pid, 0)).toThrow('ESRCH');
  await expect(at(0).call.pid()).rejects.toBeInstanceOf(ChannelClosedError);
});

test('a worker that cannot start fails the fleet with its error', async () => {
  await expect(start({ config: (index) => ({ broken: index === 1 }) })).rejects.toThrow('told to fail');
});

test('instances can run a copy of the library from outside the checkout', async () => {
  const copy = createWorkspace('library');
  try {
    cpSync(join(__dirname, '../../src'), copy.dir, { recursive: true });
    appendFileSync(join(copy.dir, 'index.ts'), 'export const isCopy = true;\n');
    const { at } = await start({ size: 1, library: copy.dir });

    expect(await at(0).call.libraryExports()).toContain('isCopy');
  } finally {
    await copy.remove();
  }
});
