import { alternate } from '../support/alternate';
import { INSTANCES, startLockFleet } from '../support/lockFleet';
import type { Report, Settings } from '../support/scenario';
import { median, quantile, rounded } from '../support/statistics';

const WAITERS = 1000;

export async function* lockHandover(settings: Settings): AsyncIterable<Report> {
  const fleet = await startLockFleet(settings);
  try {
    const load = { callers: WAITERS / INSTANCES, calls: 1, key: 'hot', workMs: 1 };
    const { breakwater } = await alternate(['breakwater'], settings.rounds, (name) =>
      fleet.run(name, INSTANCES, load),
    );
    const gaps = breakwater.flatMap((holds) =>
      holds
        .slice(1)
        .map((hold, i) => ({ ms: hold.fromMs - holds[i]!.toMs, crosses: hold.index !== holds[i]!.index })),
    );
    const all = gaps.map(({ ms }) => ms);
    const crossing = gaps.filter(({ crosses }) => crosses).map(({ ms }) => ms);
    const row = (values: number[]) => ({
      handovers: values.length,
      'median ms': rounded(median(values), 2),
      'p99 ms': rounded(quantile(values, 0.99), 2),
    });
    yield {
      title: "From one holder's end to the next one's start, with 1,000 waiters on 4 instances",
      rows: { all: row(all), 'between instances': row(crossing) },
      target: {
        figure: `Median between instances ${rounded(median(crossing), 2)} ms`,
        goal: 'under 3 ms',
        met: median(crossing) < 3,
      },
    };
  } finally {
    await fleet.stop();
  }
}
