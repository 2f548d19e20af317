import { setTimeout as sleep } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import { productOf, PRODUCTS, RESTOCK, userOf } from './catalog';
import { ask, inLanes } from './client';
import type { Deployment } from './deployment';
import { figure } from './tables';

export interface Subject extends Deployment {
  /** Of 200 products that are this contender's own. */
  firstId: number;
  scale: number;
}

const WATCH_MS = 1200;
/** Slow contenders get fewer pairs, so that the run keeps to its time. */
const PAIRS_MS = 8000;
const SCALARS = ['id', 'name', 'description', 'sku', 'brand', 'price', 'weight', 'stock'];

export const readStock = async (port: number, id: number): Promise<number> =>
  (
    await ask(port, {
      query: 'query ($id: ID!) { product(id: $id) { id stock } }',
      variables: { id: String(id) },
    })
  ).product.stock;

export const restock = async (port: number, id: number, timeoutMs?: number): Promise<number> =>
  (await ask(port, { query: RESTOCK, variables: { id: String(id) } }, timeoutMs)).restock.stock;

function expectSame(answer: unknown, expected: unknown) {
  if (!isDeepStrictEqual(answer, expected)) throw new Error(`Wrong answer: ${JSON.stringify(answer)}`);
}

/** Looks several products up in one request. */
async function lookUp(port: number, ids: number[], fields: string[]) {
  const parameters = ids.map((_, i) => `$p${i}: ID!`).join(' ');
  const lookups = ids.map((_, i) => `p${i}: product(id: $p${i}) { ${fields.join(' ')} }`).join(' ');
  const byAlias = (valueOf: (id: number) => unknown) =>
    Object.fromEntries(ids.map((id, i) => [`p${i}`, valueOf(id)]));
  const data = await ask(port, { query: `query (${parameters}) { ${lookups} }`, variables: byAlias(String) });
  expectSame(
    data,
    byAlias((id) => (id > PRODUCTS ? null : productOf(id, fields))),
  );
}

const range = (from: number, length: number) => Array.from({ length }, (_, i) => from + i);

async function productsLoaded({ origin }: Subject, work: () => Promise<unknown>) {
  const before = await origin();
  await work();
  return figure((await origin()).products - before.products);
}

export async function coldKey(subject: Subject) {
  const { ports, origin, firstId, scale } = subject;
  await origin('delay', 200);
  const read = async (lane: number) => expectSame(await readStock(ports[lane % ports.length]!, firstId), 0);
  return productsLoaded(subject, () => inLanes(1000 * scale, read)).finally(() => origin('delay', 0));
}

export async function stalledReader({ ports, origin, firstId }: Subject) {
  const [reader, writer, id] = [ports[0]!, ports[1]!, firstId + 1];
  await origin('stall', id);
  const stalled = Promise.allSettled([readStock(reader, id)]);
  while ((await origin()).stalled === 0) await sleep(5);
  const stock = await restock(writer, id);
  // Some peers answer before they have invalidated.
  await sleep(100);
  await origin('release');
  await stalled;
  await sleep(50);
  const isStale = async () =>
    (await Promise.all([reader, writer].map((port) => readStock(port, id)))).some((read) => read < stock);
  if (!(await isStale())) return 'no';
  await sleep(WATCH_MS);
  return (await isStale()) ? 'yes' : 'briefly';
}

export async function writeThenRead({ ports, firstId, scale }: Subject) {
  const id = firstId + 2;
  const endMs = performance.now() + PAIRS_MS;
  let [pair, stale, writing] = [0, 0, true];
  await inLanes(5, async (lane) => {
    if (lane > 0) {
      while (writing) await Promise.all([readStock(ports[lane % 2]!, id), sleep(10)]);
      return;
    }
    try {
      for (; pair < 1000 * scale && performance.now() < endMs; pair++) {
        const stock = await restock(ports[pair % 2]!, id);
        if ((await readStock(ports[(pair + 1) % 2]!, id)) < stock) stale++;
      }
    } finally {
      writing = false;
    }
  });
  return `${figure(stale)} of ${figure(pair)}`;
}

export const missingIds = (subject: Subject) =>
  productsLoaded(subject, async () => {
    for (let i = 0; i < 200 * subject.scale; i++) {
      await lookUp(subject.ports[0]!, range(PRODUCTS + 1 + i * 50, 50), ['id']);
    }
  });

export const queryShapes = (subject: Subject) =>
  productsLoaded(subject, async () => {
    for (let shape = 1; shape <= 200 * subject.scale; shape++) {
      const fields = SCALARS.filter((_, bit) => shape & (1 << bit));
      await inLanes(5, (lane) =>
        lookUp(subject.ports[0]!, range(subject.firstId + 100 + lane * 20, 20), fields),
      );
    }
  });

export async function forgottenScope({ ports: [port] }: Subject) {
  const askAs = async (user: number, field: string) => {
    const data = await ask(port!, { query: `{ ${field} { id name } }`, user });
    // Some peers store in the background.
    await sleep(30);
    return data[field];
  };
  for (const user of [1, 2]) expectSame(await askAs(user, 'me'), userOf(user));
  expectSame(await askAs(1, 'account'), userOf(1));
  return isDeepStrictEqual(await askAs(2, 'account'), userOf(2)) ? 'no' : 'yes';
}
