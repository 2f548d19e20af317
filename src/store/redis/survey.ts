import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf, UsageError } from '../../support/errors';
import { ignore } from '../../support/promises';
import { LEASE_MS } from '../logStore';
import { Connection } from './connection';
import { Keys } from './keys';
import type { RedisTarget } from './redisTarget';
import { setupMistake } from './setupMistake';
import { surveyKeys } from './surveyKeys';
import type { KeySurvey } from './surveyKeys';

/** What a command gave, or why it did not: an ACL or a managed service may refuse any of them. */
export type Asked<T> = { readonly value: T } | { readonly refusal: string };

/** The lines of INFO. */
export type Info = ReadonlyMap<string, string>;

export interface ServerSurvey {
  /** Its host and port. */
  readonly name: string;
  readonly unreachable?: string;
  /** Taken twice, one lease apart, to tell what goes on from what is past. */
  readonly info?: Asked<{ before: Info; now: Info }>;
  readonly minReplicas?: number | undefined;
  readonly keys?: Asked<KeySurvey>;
}

export interface Survey {
  readonly isCluster: boolean;
  readonly servers: readonly ServerSurvey[];
  readonly members: Asked<{ id: string; isLive: boolean }[]>;
}

function ask<T>(reply: Promise<T>): Promise<Asked<T>> {
  return reply.then(
    (value) => ({ value }),
    (error: unknown) => ({ refusal: messageOf(error) }),
  );
}

async function twice<T>(take: () => Promise<T>): Promise<{ before: T; now: T }> {
  const before = await take();
  await sleep(LEASE_MS);
  return { before, now: await take() };
}

async function infoOf(connection: Connection): Promise<Info> {
  const text = await connection.call((client) => client.info());
  return new Map(Array.from(text.matchAll(/^(\w+):(.*)$/gm), ([, name = '', value = '']) => [name, value]));
}

async function membersOf(
  connection: Connection,
  namespace: string,
): Promise<{ id: string; isLive: boolean }[]> {
  const { before, now } = await twice(() =>
    connection.call((client) => client.hgetall(new Keys(namespace).state)),
  );
  return Object.keys(now)
    .filter((field) => field.startsWith('member:') && field !== 'member:forgotten')
    .map((field) => ({ id: field.slice('member:'.length), isLive: now[field] !== before[field] }));
}

async function surveyServer(
  [name, target]: [string, RedisTarget],
  namespace: string,
  maxKeys: number,
): Promise<ServerSurvey> {
  const connection = new Connection(target);
  try {
    await connection.open();
    const [info, setting, keys] = await Promise.all([
      ask(twice(() => infoOf(connection))),
      connection.call((client) => client.config('GET', 'min-replicas-to-write')).catch(ignore),
      ask(surveyKeys(connection, namespace, maxKeys)),
    ]);
    const minReplicas = Object.values(setting ?? {}).at(-1);
    return { name, info, keys, minReplicas: minReplicas === undefined ? undefined : Number(minReplicas) };
  } catch (error) {
    return { name, unreachable: messageOf(error) };
  } finally {
    connection.close();
  }
}

/** Each has a connection of its own, so that a dead one hides no other. */
async function primariesOf(connection: Connection, target: RedisTarget): Promise<[string, RedisTarget][]> {
  if ('url' in target) return [[new URL(target.url).host, target]];
  if ('sentinels' in target) return [[target.name, target]];
  const { cluster: _seeds, ...access } = target;
  const nodes = await connection.call(async (client) => ('nodes' in client ? client.nodes('master') : []));
  return nodes.map(({ options: { host = '', port } }) => {
    const address = `${host.includes(':') ? `[${host}]` : host}:${port}`;
    return [address, { ...access, url: `redis://${address}` }];
  });
}

/** Reads the state of every primary, and writes nothing. */
export async function surveyRedis(target: RedisTarget, namespace: string, maxKeys: number): Promise<Survey> {
  const connection = new Connection(target);
  try {
    await connection.open().catch((error: unknown) => {
      throw setupMistake(error) ?? new UsageError(`Redis is out of reach: ${messageOf(error)}`);
    });
    const primaries = await primariesOf(connection, target);
    const [members, servers] = await Promise.all([
      ask(membersOf(connection, namespace)),
      Promise.all(primaries.map((primary) => surveyServer(primary, namespace, maxKeys))),
    ]);
    return { members, servers, isCluster: connection.isCluster };
  } finally {
    connection.close();
  }
}
