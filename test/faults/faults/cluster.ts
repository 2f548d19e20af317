import { pollUntil } from '../../support/pollUntil';
import { startCluster, type TestCluster } from '../../support/redisCluster';
import { holdsForAll, replicates } from '../../support/redisGroup';
import {
  demand,
  demandOutages,
  epochOn,
  STATE_KEY,
  type Deployment,
  type Fault,
  type Topology,
} from './fault';

type Clustered = Deployment & { group: TestCluster };

/** The faults aim at the slot of the log, on which every promise rests. */
function movingTheLog(move: 'failover' | 'migrateSlot'): Fault<Clustered> {
  return async (stage, { group }, name) => {
    const owner = await group.ownerOf(STATE_KEY);
    const epoch = await epochOn(owner);
    await stage.inject(name, 'unreachable', stage.live, () => group[move](STATE_KEY));
    const heir = await group.ownerOf(STATE_KEY);
    demand(heir !== owner, 'the log moved to another node');
    await pollUntil('a new epoch', async () => ![epoch, null].includes(await epochOn(heir)));
  };
}

const killLogOwner: Fault<Clustered> = async (stage, { group }, name) => {
  const owner = await group.ownerOf(STATE_KEY);
  const survivors = group.servers.filter((server) => server !== owner);
  const injection = await stage.inject(name, 'unreachable', stage.live, async () => {
    await owner.kill();
    await pollUntil('a replica to take over', () =>
      holdsForAll(survivors, async ({ client }) => {
        const primaries = (await client.cluster('SLOTS')).map(([, , primary]) => primary?.[1]);
        return !primaries.includes(owner.port) && (await client.cluster('INFO')).includes('cluster_state:ok');
      }),
    );
  });
  const heir = await group.ownerOf(STATE_KEY);
  await owner.restart();
  await pollUntil('the old primary to sync', () => replicates(owner, heir));
  await demandOutages(stage, injection);
};

export const cluster: Topology<Clustered> = {
  async start() {
    const group = await startCluster({ replicas: 1 });
    return {
      group,
      redisOf: () => ({ cluster: group.nodes }),
      servers: () => group.servers,
      stop: group.stop,
    };
  },
  faults: {
    'a Cluster failover': movingTheLog('failover'),
    'a Cluster primary killed': killLogOwner,
    'a Cluster slot migration': movingTheLog('migrateSlot'),
  },
};
