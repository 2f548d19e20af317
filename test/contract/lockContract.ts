import { once } from 'node:events';
import type { Store } from '../../src/store/store';
import { pollUntil } from '../support/pollUntil';

export function lockContract(stores: { a: Store; b: Store }) {
  test('only the owner renews and releases, and a release is announced', async () => {
    const { a, b } = stores;
    const first: any = await a.locks.acquire('k', 'owner', 60_000);
    expect(await b.locks.acquire('k', 'other', 60_000)).toMatchObject({ granted: false });
    expect([await b.locks.renew('k', 'other', 1), await b.locks.release('k', 'other')]).toEqual([
      false,
      false,
    ]);
    expect(await a.locks.renew('k', 'owner', 60_000)).toBe(true);

    const unlocked = once(b.signals, 'unlocked');
    expect(await a.locks.release('k', 'owner')).toBe(true);
    expect(await unlocked).toEqual(['k']);
    const second: any = await b.locks.acquire('k', 'other', 60_000);
    expect(Number.isSafeInteger(second.fence) && second.fence > first.fence).toBe(true);
  });

  test('a lock that is not renewed ends, and its old owner is told', async () => {
    const { a, b } = stores;
    await a.locks.acquire('k', 'owner', 20);
    await pollUntil('the lease to end', async () => (await b.locks.acquire('k', 'other', 60_000)).granted);
    expect([await a.locks.renew('k', 'owner', 1), await a.locks.release('k', 'owner')]).toEqual([
      false,
      false,
    ]);
  });
}
