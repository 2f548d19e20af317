import { randomInt } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { parseArgs } from 'node:util';

const USAGE = `Usage: npm run traffic -- <shop URL> <dashboard URL> ordinary|stampede|missing|avalanche [--seconds 30]
\`npm start\` prints the command with both URLs.`;

const PAGE = 'query ($id: ID!) { product(id: $id) { name priceCents category { name } reviews { rating } } }';
const PRICE = 'query ($id: ID!) { product(id: $id) { priceCents } }';
const LIST = 'query ($id: ID!) { categories { name } products(categoryId: $id, first: 5) { name } }';
const REPRICE = `mutation ($id: ID!, $cents: Int!) { updateProduct(id: $id, input: { priceCents: $cents }) { id } }`;
const BEYOND_THE_CATALOG = 20_000_000;
const SHELF = 300;

async function post(url: URL, token: string, body: object): Promise<void> {
  const response = await fetch(url, {
    method: 'POST',
    headers: { 'content-type': 'application/json', authorization: `Bearer ${token}` },
    body: JSON.stringify(body),
  }).catch(() => {
    throw new Error(`Nothing answers at ${url.href}. Is the shop running?`);
  });
  const text = await response.text();
  if (!response.ok) throw new Error(`${url.href} answered ${response.status}: ${text}`);
}

class Crowd {
  requests = 0;

  constructor(
    private readonly shop: URL,
    private readonly dashboard: URL,
    private readonly endsAtMs: number,
  ) {}

  ask(query: string, variables: object): Promise<void> {
    this.requests++;
    return post(this.shop, 'demo', { query, variables });
  }

  reprice(id: number): Promise<void> {
    return this.ask(REPRICE, { id, cents: randomInt(500, 5000) });
  }

  invalidate(tag: string): Promise<void> {
    const token = new URLSearchParams(this.dashboard.hash.slice(1)).get('token') ?? process.env.ADMIN_TOKEN;
    return post(new URL('invalidation', this.dashboard), token ?? '', { tags: [tag] });
  }

  /** So many clients each act and pause, until the time is up. */
  async repeat(clients: number, pauseMs: number, act: () => Promise<unknown>): Promise<void> {
    const client = async (): Promise<void> => {
      while (Date.now() < this.endsAtMs) {
        await act();
        await sleep(Math.max(0, Math.min(pauseMs * (0.5 + Math.random()), this.endsAtMs - Date.now())));
      }
    };
    await Promise.all(Array.from({ length: clients }, client));
  }
}

/** A few products get most of the visits. */
function popularId(): number {
  return 1 + Math.floor(80 * Math.random() ** 3);
}

function browsing(crowd: Crowd): Promise<void>[] {
  return [
    crowd.repeat(4, 40, () => crowd.ask(PAGE, { id: popularId() })),
    crowd.repeat(1, 50, () => crowd.ask(LIST, { id: randomInt(1, 4) })),
    crowd.repeat(1, 3000, () => crowd.reprice(popularId())),
  ];
}

async function readShelf(crowd: Crowd): Promise<void> {
  for (let first = 1; first <= SHELF; first += 20) {
    await Promise.all(Array.from({ length: 20 }, (_, i) => crowd.ask(PRICE, { id: first + i })));
  }
}

const INCIDENTS: Record<string, (crowd: Crowd) => Promise<void>[]> = {
  ordinary: () => [],
  stampede: (crowd) => [
    crowd.repeat(10, 20, () => crowd.ask(PRICE, { id: 100 })),
    crowd.repeat(1, 25, () => crowd.reprice(100)),
  ],
  missing: (crowd) => [
    crowd.repeat(10, 20, () => crowd.ask(PRICE, { id: BEYOND_THE_CATALOG + randomInt(1e9) })),
  ],
  avalanche: (crowd) => [
    crowd.repeat(1, 15_000, async () => {
      await readShelf(crowd);
      await crowd.invalidate('Product');
      await readShelf(crowd);
    }),
  ],
};

async function main(): Promise<void> {
  const { positionals, values } = parseArgs({
    allowPositionals: true,
    options: { seconds: { type: 'string', default: '30' } },
  });
  const [shop, dashboard] = positionals.map((text) => URL.parse(text));
  const pattern = positionals[2] ?? '';
  const incident = Object.hasOwn(INCIDENTS, pattern) && INCIDENTS[pattern];
  const seconds = Number(values.seconds);
  if (!shop || !dashboard || !incident || !(seconds > 0)) throw new Error(USAGE);

  console.log(`Sending "${pattern}" traffic for ${seconds} s. Watch it at ${dashboard.href}`);
  const crowd = new Crowd(shop, dashboard, Date.now() + seconds * 1000);
  await Promise.all([...browsing(crowd), ...incident(crowd)]);
  console.log(`Sent ${crowd.requests} requests.`);
}

main().catch((error: Error) => {
  console.error(error.message);
  process.exit(1);
});
