import { script } from '../script';

/** KEYS: any key of the node to publish on. A bare PUBLISH goes to whichever Cluster node, even a dead one. */
export const publishScript = script(`return redis.call('PUBLISH', ARGV[1], ARGV[2])`);
