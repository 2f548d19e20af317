import { ChannelClosedError } from '../support/channel';
import { gate } from '../support/gate';
import { pollUntil } from '../support/pollUntil';
import { startCatalog, type Catalog } from './fleet/catalog';

/** Long enough for a test's steps to fit between the two deletes on a busy machine. */
const DELAY_SECONDS = 3;

let catalog: Catalog;
let database: { primary: number; replica: number; lags: boolean; loads: number };
let afterCommit: ReturnType<typeof gate>;

const writer = () => catalog.fleet.at(0);
const read = (index = 1) => catalog.fleet.at(index).call.read('product', '1');
const deletesToEnd = () =>
  pollUntil('the pending deletes to run', async () => (await catalog.pendingDeletes()) === 0);
const readsToGive = (version: number) =>
  pollUntil(`version ${version} to be read`, async () => (await read()) === version);

/** Shows that the reader holds this version in its cache. */
async function expectCached(version: number) {
  expect(await read()).toBe(version);
  const { loads } = database;
  expect(await read()).toBe(version);
  expect(database.loads).toBe(loads);
}

async function killBetweenCommitAndDelete() {
  const outcome = writer()
    .call.update('1', 2)
    .catch((error: unknown) => error);
  await afterCommit.reached;
  await expectCached(1);
  await writer().kill();
  expect(await outcome).toBeInstanceOf(ChannelClosedError);
}

beforeEach(async () => {
  database = { primary: 1, replica: 1, lags: false, loads: 0 };
  afterCommit = gate();
  const origin = {
    async read(id: string) {
      database.loads++;
      return { id, version: database.lags ? database.replica : database.primary };
    },
    async write(id: string, version: number) {
      database.primary = version;
      await afterCommit.pass();
      return { id, version };
    },
  };
  catalog = await startCatalog(2, () => origin, { delay: DELAY_SECONDS });
  await expectCached(1);
});

afterEach(() => catalog.stop());

describe('an instance killed between its commit and its delete', () => {
  test('has its delete run by another', async () => {
    await killBetweenCommitAndDelete();

    await readsToGive(2);
    await expectCached(2);
  });

  test('has its second delete run too, which repairs a read from a lagging replica', async () => {
    database.lags = true;
    await killBetweenCommitAndDelete();
    const { loads } = database;
    await pollUntil('the first delete', async () => (await read()) === 1 && database.loads > loads);
    database.lags = false;
    await expectCached(1);

    await readsToGive(2);
    await deletesToEnd();
  });

  test('has its delete run by an instance that starts after the whole fleet has died', async () => {
    await killBetweenCommitAndDelete();
    await catalog.fleet.at(1).kill();
    expect(await catalog.pendingDeletes()).toBe(1);

    const { index } = await catalog.fleet.add();
    await pollUntil('version 2 to be read', async () => (await read(index)) === 2);
  });
});

test('an instance killed between its two deletes has the second run by another', async () => {
  database.lags = true;
  afterCommit.open();
  await writer().call.update('1', 2);
  await writer().kill();

  // The first delete makes the reader load again, and the replica gives it the old row.
  const { loads } = database;
  expect(await read()).toBe(1);
  expect(database.loads).toBe(loads + 1);
  database.lags = false;
  await expectCached(1);

  await readsToGive(2);
  await deletesToEnd();
});
