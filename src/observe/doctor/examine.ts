import { tierOf } from '../../store/logStore';
import type { ServerSurvey, Survey } from '../../store/redis/survey';
import { checkKeys } from './checkKeys';
import { checkMemory } from './checkMemory';
import { checkReplicas } from './checkReplicas';
import { Checkup } from './checkup';

function examineServer(
  { name, unreachable, info, keys, minReplicas }: ServerSurvey,
  isCluster: boolean,
): Checkup {
  const checkup = new Checkup(`Redis ${name}`);
  if (unreachable !== undefined) {
    checkup.find('serious', 'The server is out of reach', unreachable, 'Start it, or promote its replica.');
  }
  if (info && 'refusal' in info) checkup.unchecked('memory, evictions and replicas', 'INFO', info.refusal);
  else if (info) {
    const { before, now } = info.value;
    const version = now.get('redis_version') ?? 'unknown';
    checkup.facts.push(['Version', version]);
    if (parseInt(version) < 7) {
      checkup.find(
        'serious',
        'The server is too old',
        `It is ${version}.`,
        'Use Redis 7.0 or later, or Valkey.',
      );
    }
    if (!isCluster && now.get('cluster_enabled') === '1') {
      const fix = 'Give a config with redis: { cluster: [{ host, port }] }.';
      checkup.find('serious', 'The server is one node of a Cluster', 'The others were not checked.', fix);
    }
    checkMemory(checkup, before, now);
    checkReplicas(checkup, now, minReplicas);
  }
  if (keys && 'refusal' in keys) checkup.unchecked('keys', 'SCAN and PTTL', keys.refusal);
  else if (keys) checkKeys(checkup, keys.value);
  return checkup;
}

function examineFleet(members: Survey['members'], namespace: string): Checkup {
  const checkup = new Checkup(`Fleet "${namespace}"`);
  if ('refusal' in members) {
    checkup.unchecked('the members', 'HGETALL', members.refusal);
    return checkup;
  }
  const live = members.value.filter(({ isLive }) => isLive);
  const silent = members.value.length - live.length;
  checkup.facts.push(['Instances', String(live.length)]);
  for (const { id } of live) checkup.facts.push([tierOf(id) === 'gateway' ? 'Gateway' : 'Library', id]);
  if (live.length === 0) {
    checkup.find(
      'warning',
      'No instance is running',
      'Nobody holds a lease in this namespace.',
      'Check the namespace and the database number against those of your servers.',
    );
  } else if (silent > 0) {
    checkup.find(
      'warning',
      `Silent instances: ${silent}`,
      'They did not renew their lease within a second. Each stall makes mutations wait that long.',
      'Look for a crash or a blocked event loop. On hosts that freeze idle processes, set consistency: "eventual".',
    );
  }
  return checkup;
}

export function examine({ servers, members, isCluster }: Survey, namespace: string): Checkup[] {
  return [...servers.map((server) => examineServer(server, isCluster)), examineFleet(members, namespace)];
}
