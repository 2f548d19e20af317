import type { Grant, LockStore } from '../lockStore';
import type { Connection } from './connection';
import type { Keys } from './keys';
import { acquireLockScript } from './scripts/acquireLock';
import { releaseLockScript } from './scripts/releaseLock';
import { renewLockScript } from './scripts/renewLock';

export class RedisLocks implements LockStore {
  constructor(
    private readonly connection: Connection,
    private readonly keys: Keys,
  ) {}

  async acquire(key: string, token: string, leaseMs: number): Promise<Grant> {
    const keys = [this.keys.lock(key), this.keys.fence(key)];
    const reply = (await this.connection.run(acquireLockScript, keys, [token, Math.ceil(leaseMs)])) as number;
    return reply > 0 ? { granted: true, fence: reply } : { granted: false, remainingMs: -reply };
  }

  async renew(key: string, token: string, leaseMs: number): Promise<boolean> {
    return (
      (await this.connection.run(renewLockScript, [this.keys.lock(key)], [token, Math.ceil(leaseMs)])) === 1
    );
  }

  async release(key: string, token: string): Promise<boolean> {
    const args = [token, this.keys.broadcast, key];
    return (await this.connection.run(releaseLockScript, [this.keys.lock(key)], args)) === 1;
  }
}
