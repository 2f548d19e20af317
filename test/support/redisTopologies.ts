export { startCluster, type ClusterOptions, type TestCluster } from './redisCluster';
export { startSentinel, type TestSentinel } from './redisSentinel';
