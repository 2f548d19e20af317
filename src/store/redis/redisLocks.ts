import type { Bid, Grant, LockStore } from '../lockStore';
import type { Connection } from './connection';
import type { Keys } from './keys';
import type { Replication } from './replication';
import type { Script } from './script';
import { acquireLockScript } from './scripts/acquireLock';
import { releaseLockScript } from './scripts/releaseLock';
import { renewLockScript } from './scripts/renewLock';
import { yieldLockScript } from './scripts/yieldLock';

type Args = (string | number)[];

export const LOCK_SCRIPTS = [acquireLockScript, renewLockScript, releaseLockScript, yieldLockScript];

/** Locks on one Redis. With `replication`, a grant or a renewal counts only once a replica has it. */
export class RedisLocks implements LockStore {
  readonly handsOver = true;
  /** Sent with every bid, for a server that has lost its counter and whose clock is behind. */
  private highestFence = 0;
  private underWay = 0;
  private readonly findsReplicas: number;

  constructor(
    private readonly connection: Connection,
    private readonly keys: Keys,
    private readonly member: string,
    private readonly replication?: Replication,
  ) {
    this.findsReplicas = Number(replication?.isAutomatic ?? false);
  }

  async acquire({ key, token, leaseMs, waits, ticket = 0, replaces, spare = 0 }: Bid): Promise<Grant> {
    const args: Args = [Math.ceil(leaseMs), this.highestFence, this.findsReplicas, Number(waits)];
    if (ticket || replaces || spare) args.push(ticket, replaces ? this.owner(replaces) : '-', spare);
    const reply = (await this.run(acquireLockScript, key, token, args)) as number | [number, number, number];
    const [fence, second, third] = typeof reply === 'number' ? [reply, 0, 0] : reply;
    if (fence === 0) return { granted: false, retryMs: second, ticket: third };

    this.highestFence = Math.max(this.highestFence, fence + spare);
    if (this.replication?.isNeeded(third === 1) && !(await this.replicate(key, token, leaseMs, fence))) {
      throw new Error('Redis lost the lock before a replica had it');
    }
    return { granted: true, fence, replaced: second === 1 };
  }

  async renew(key: string, token: string, leaseMs: number, fence: number): Promise<boolean> {
    this.highestFence = Math.max(this.highestFence, fence);
    const args = [Math.ceil(leaseMs), fence, this.findsReplicas];
    const [held, hasReplica] = (await this.run(renewLockScript, key, token, args)) as [number, number];
    if (held === 0) return false;
    return this.replication?.isNeeded(hasReplica === 1) ? this.replicate(key, token, leaseMs, fence) : true;
  }

  async confirm(key: string, token: string): Promise<boolean> {
    const [lock = ''] = this.keys.lockKeys(key, token);
    this.connection.gather();
    const value = await this.connection.call((client) => client.get(lock));
    return value?.split('|')[0] === this.owner(token);
  }

  async release(key: string, token: string): Promise<boolean> {
    return (await this.run(releaseLockScript, key, token, [])) === 1;
  }

  /** Gives back one grant, and queues its token under `ticket` unless that is 0. */
  async yield({ key, token }: Bid, fence: number, ticket: number): Promise<void> {
    await this.run(yieldLockScript, key, token, [fence, ticket]);
  }

  /** WAIT covers its own connection's writes only, so the lock is written again there. */
  private async replicate(key: string, token: string, leaseMs: number, fence: number): Promise<boolean> {
    const args = [this.owner(token), Math.ceil(leaseMs), fence, 0];
    const reply = await this.replication?.write(renewLockScript, this.keys.lockKeys(key, token), args);
    return (reply as [number])[0] === 1;
  }

  private async run(script: Script, key: string, token: string, args: Args): Promise<unknown> {
    // A lone call goes out at once.
    if (this.underWay++ > 0) this.connection.gather();
    try {
      return await this.connection.run(script, this.keys.lockKeys(key, token), [this.owner(token), ...args]);
    } finally {
      this.underWay--;
    }
  }

  private owner(token: string): string {
    return `${this.member}/${token}`;
  }
}
