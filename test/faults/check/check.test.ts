import { HARNESS } from '../history';
import { labelOf, ORIGIN_FAILURE } from '../shelf';
import { Story } from './story';

let story: Story;
beforeEach(() => {
  story = new Story();
});

describe('Fresh', () => {
  /** Instance 1 writes at 5000, and instance 0 then serves what it loaded before. */
  const staleAt = (atMs: number, outcome?: 'pending' | 'lost') => {
    const load = story.miss({ atMs: 0 });
    return story.write({ instance: 1, atMs: 5000 }, outcome).hit(load, { atMs });
  };

  test('a read may lack a write that has not answered, and no other', () => {
    const load = story.miss({ atMs: 0 });
    story.write({ instance: 1, atMs: 10, tookMs: 10 }).hit(load, { atMs: 19, tookMs: 50 });
    expect(story.broken()).toEqual([]);
    expect(story.hit(load, { atMs: 21 }).broken()).toEqual(['Fresh']);
  });

  test.each([
    ['a null', { key: 1000 }],
    ['a list', { field: 'page', key: 250 }],
  ] as const)('%s must show a row that was created', (_, call) => {
    const load = story.miss({ ...call, atMs: 0 });
    story.write({ key: 1000, atMs: 10 }).hit(load, { ...call, atMs: 11 });
    expect(story.broken()).toEqual(['Fresh']);
  });

  test.each([
    [5999, []],
    [6001, ['Fresh']],
  ])('a reader without Redis has one second: at %d', (atMs, broken) => {
    staleAt(atMs).fault('unreachable', [0], 4000, 9000).note('outages', 0, 4500, 9100);
    expect(story.broken()).toEqual(broken);
  });

  test('a reader that is cut off and still trusts its lease has no excuse', () => {
    expect(
      staleAt(5001).fault('unreachable', [0], 4900, 9000).note('outages', 0, 5500, 9100).broken(),
    ).toEqual(['Fresh']);
  });

  test.each([
    ['unreachable', [2]],
    ['loss', [0, 1]],
    ['pause', [0]],
  ] as const)('an outage is no excuse under the harm "%s" on %j', (harm, instances) => {
    staleAt(5001)
      .fault(harm, [...instances], 4000, 9000)
      .note('outages', 0, 4500, 9100);
    expect(story.broken()).toEqual(['Fresh']);
  });

  test.each([
    [10_999, 'pending', []],
    [11_001, 'pending', ['Fresh']],
    [5001, undefined, ['Fresh']],
  ] as const)('a cut-off writer has 2 s from its return: at %d, %s', (atMs, outcome, broken) => {
    expect(staleAt(atMs, outcome).fault('unreachable', [1], 4000, 9000).broken()).toEqual(broken);
  });

  test('a pending write has no excuse without a fault on its instance', () => {
    expect(staleAt(5001, 'pending').fault('unreachable', [2], 4000, 9000).broken()).toEqual(['Fresh']);
  });

  test('when both are cut off, the reader still has only one second', () => {
    staleAt(6500, 'pending').fault('unreachable', [0, 1], 4000, 9000).note('outages', 0, 4500, 9100);
    expect(story.broken()).toEqual(['Fresh']);
  });

  test('an instance never lacks its own write', () => {
    const load = story.miss({ atMs: 0 });
    story.fault('unreachable', [0], 0, 9000).note('outages', 0, 0, 9000);
    expect(story.write({ atMs: 10 }, 'pending').hit(load, { atMs: 11 }).broken()).toEqual(['Fresh']);
  });

  test.each([
    [7999, []],
    [8001, ['Fresh']],
  ])('the commit of an instance that died shows within 3 s: at %d', (atMs, broken) => {
    expect(staleAt(atMs, 'lost').fault('death', [1], 5000).broken()).toEqual(broken);
  });
});

describe('Private and Same', () => {
  test.each([
    ['myItem', 'ann', 'ann', []],
    ['myItem', 'ann', 'bob', ['Private']],
    ['myItem', 'ann', null, ['Private']],
    ['myItem', null, null, []],
    ['privateItem', null, null, ['Private']],
    ['item', 'ann', 'bob', []],
  ] as const)('%s, loaded for %s and served to %s', (field, loader, viewer, broken) => {
    const load = story.miss({ field, viewer: loader, atMs: 0 });
    expect(story.hit(load, { field, viewer, atMs: 5 }).broken()).toEqual(broken);
  });

  const item = { id: '1', version: 1, label: labelOf(1, 1), viewer: null, load: 0 };
  test.each([
    [item, []],
    [{ ...item, label: 'other' }, ['Same']],
    [{ ...item, version: 2, label: labelOf(1, 2) }, ['Same']],
    [{ ...item, load: 7 }, ['Same']],
    [null, ['Same']],
  ])('%j', (value, broken) => {
    story.hit(story.miss({ atMs: 0 }), { atMs: 5 }, { json: JSON.stringify(value) });
    expect(story.broken()).toEqual(broken);
  });

  test.each([{ key: 2 }, { field: 'swrItem' as const }])('the value of another entry: %j', (call) => {
    expect(story.hit(story.miss({ atMs: 0 }), { ...call, atMs: 5 }).broken()).toEqual(['Same']);
  });
});

describe('Up', () => {
  const slowHit = (tookMs: number) => story.hit(story.miss({ atMs: 0 }), { atMs: 10, tookMs });

  test.each([
    [1000, []],
    [1001, ['Up']],
  ])('a hit that takes %d ms while Redis is away', (tookMs, broken) => {
    expect(slowHit(tookMs).fault('unreachable', [0], 0, 9000).broken()).toEqual(broken);
  });

  test.each([
    [0, []],
    [HARNESS, []],
    [1, ['Up']],
  ])('a stall of process %d', (instance, broken) => {
    expect(slowHit(1500).note('stalls', instance, 100, 700).broken()).toEqual(broken);
  });

  test('stalls that overlap are discounted once', () => {
    slowHit(1500).note('stalls', 0, 100, 400).note('stalls', HARNESS, 100, 400);
    expect(story.broken()).toEqual(['Up']);
  });

  test("the database's time is no delay", () => {
    story.miss({ atMs: 0, tookMs: 5000 });
    expect(story.broken()).toEqual([]);
  });

  test("only the database's own failure may reach a caller, and only one who shared that load", () => {
    const load = story.miss({ atMs: 0 }, ORIGIN_FAILURE);
    expect(story.broken()).toEqual([]);
    story.hit(load, { atMs: 50 }, { error: ORIGIN_FAILURE }).hit(load, { atMs: 0 }, { error: 'timeout' });
    expect(story.broken()).toEqual(['Up', 'Up']);
  });

  test('only an instance that died may leave a request unanswered', () => {
    expect(story.add({ atMs: 0 }, undefined).broken()).toEqual(['Up']);
    expect(story.fault('death', [0], 5).broken()).toEqual([]);
  });
});

describe('Once', () => {
  const field = 'hotItem';
  const loadsAt = (...times: number[]) =>
    times.forEach((atMs, instance) => story.miss({ field, instance, atMs }));

  test('two loads of one version', () => {
    loadsAt(0, 5000);
    expect(story.broken()).toEqual(['Once']);
  });

  test('a write allows a load for each of its two deletes, and no third', () => {
    story.write({ atMs: 100 });
    loadsAt(0, 200, 1200);
    expect(story.broken()).toEqual([]);
    story.miss({ field, atMs: 1500 });
    story.miss({ field, atMs: 1600 });
    expect(story.broken()).toContain('Once');
  });

  test('a write to another row allows none', () => {
    story.write({ key: 2, atMs: 100 });
    loadsAt(0, 200);
    expect(story.broken()).toEqual(['Once']);
  });

  test.each([
    ['loss', []],
    ['none', ['Once']],
  ] as const)('two loads around the harm "%s"', (harm, broken) => {
    loadsAt(0, 200);
    expect(story.fault(harm, [0, 1], 100).broken()).toEqual(broken);
  });

  test.each([
    ['death', 1, 2900, []],
    ['death', 1, 3200, ['Once']],
    ['death', 2, 2900, ['Up']],
    ['unreachable', 1, 2900, ['Up']],
  ] as const)(
    '"%s" of an instance that rebuilds row %d, and a wait of %d ms',
    (harm, key, tookMs, broken) => {
      story.miss({ field, key, instance: 1, atMs: 0, tookMs: 100 });
      story.fault(harm, [1], 100);
      const load = story.miss({ field, atMs: tookMs + 49 });
      expect(story.hit(load, { field, atMs: 50, tookMs }).broken()).toEqual(broken);
    },
  );
});

test('Bounded: a key without an expiry', () => {
  story.history.keysWithoutExpiry.push('breakwater:faults:entry:{a}');
  expect(story.broken()).toEqual(['Bounded']);
});
