import { EventEmitter } from 'node:events';
import type { Signals, Store } from '../../src/store/store';
import { gate } from './gate';

type Call = 'exchange' | 'read' | 'write' | 'claim' | 'renew' | 'acquire' | 'renewLock' | 'release';

/** Faults and gates between one instance and its store. */
export class Faults {
  /** Every call fails, and no signal arrives. */
  down = false;
  /** Calls work, but no signal arrives. */
  deaf = false;
  readonly failing = new Set<Call>();
  /** These calls are carried out, and then fail. */
  readonly lostReplies = new Set<Call>();
  readonly calls: { name: Call; args: any[] }[] = [];
  private readonly gates = new Map<string, ReturnType<typeof gate>>();

  /** Holds the next such call before it is sent, or its reply on the way back. */
  hold(name: Call, when: 'request' | 'reply') {
    const held = gate();
    this.gates.set(`${name} ${when}`, held);
    return held;
  }

  count(name: Call) {
    return this.calls.filter((call) => call.name === name).length;
  }

  wrap(store: Store): Store {
    const signals = new EventEmitter<Signals>();
    for (const name of ['record', 'acknowledged', 'landed', 'unlocked'] as const) {
      (store.signals as EventEmitter).on(name, (...args) => {
        if (!this.down && !this.deaf) (signals as EventEmitter).emit(name, ...args);
      });
    }
    const { log, entries, locks } = store;
    return {
      ...store,
      signals,
      log: {
        member: log.member,
        leaseMs: log.leaseMs,
        exchange: this.through('exchange', log.exchange.bind(log)),
        acknowledge: (writer, position) => void (this.down || log.acknowledge(writer, position)),
      },
      entries: {
        read: this.through('read', entries.read.bind(entries)),
        write: this.through('write', entries.write.bind(entries)),
        claim: this.through('claim', entries.claim.bind(entries)),
        renew: this.through('renew', entries.renew.bind(entries)),
      },
      locks: {
        handsOver: locks.handsOver,
        acquire: this.through('acquire', locks.acquire.bind(locks)),
        renew: this.through('renewLock', locks.renew.bind(locks)),
        release: this.through('release', locks.release.bind(locks)),
      },
    };
  }

  private through<Args extends any[], Reply>(name: Call, send: (...args: Args) => Promise<Reply>) {
    return async (...args: Args) => {
      this.calls.push({ name, args });
      await this.pass(`${name} request`);
      if (this.down || this.failing.has(name)) throw new Error('The store is out of reach');
      const reply = await send(...args);
      await this.pass(`${name} reply`);
      if (this.lostReplies.has(name)) throw new Error('The reply was lost');
      return reply;
    };
  }

  private async pass(key: string) {
    const held = this.gates.get(key);
    this.gates.delete(key);
    await held?.pass();
  }
}
