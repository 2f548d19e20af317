import { hash } from 'node:crypto';
import { EtcdRefusal } from './etcdClient';
import type { EtcdClient } from './etcdClient';

/** One of etcd's leases. Its id follows from its name, so it can be revoked even if the grant's reply was lost. */
export class EtcdLease {
  readonly id: string;

  constructor(
    private readonly client: EtcdClient,
    name: string,
  ) {
    this.id = BigInt(`0x${hash('sha256', name).slice(0, 15)}`).toString();
  }

  async grant(ttlMs: number): Promise<void> {
    await this.client.call('lease/grant', { ID: this.id, TTL: Math.ceil(ttlMs / 1000) });
  }

  /** False if it has ended. */
  async keepAlive(): Promise<boolean> {
    const { result } = await this.client.call<{ result?: { TTL?: string } }>('lease/keepalive', {
      ID: this.id,
    });
    if (!result) throw new Error('etcd did not renew the lease');
    return Number(result.TTL) > 0;
  }

  async keepOrGrant(ttlMs: number): Promise<void> {
    if (!(await this.keepAlive())) await this.grant(ttlMs);
  }

  async revoke(): Promise<void> {
    await this.client.call('lease/revoke', { ID: this.id }).catch((error: unknown) => {
      if (!(error instanceof EtcdRefusal && error.message.includes('lease not found'))) throw error;
    });
  }
}
