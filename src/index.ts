export { createBreakwater } from './createBreakwater';
export { directiveTypeDefs } from './directives/typeDefs';
export { BreakwaterError, UsageError } from './support/errors';

export type { BreakwaterApolloPlugin } from './apollo/apolloTypes';
export type { BloomSource } from './bloom/idFilter';
export type { Breakwater } from './breakwater';
export type { LockOptions } from './lockApi';
export type { Codec } from './cache/classes';
export type { OriginOptions } from './engine/options';
export type { JobRun } from './ledger/job';
export type { JobOptions, StockCounter, StockOptions } from './ledger/ledgerApi';
export type { Taken } from './ledger/stock';
export type { Lock } from './lock/hold';
export type { BreakwaterOptions } from './options';
export type { RedisTarget } from './store/redis/redisTarget';
export type { WarmOperation, WarmResult } from './warm';
export type { ErrorCode } from './support/errors';
export type { Logger } from './support/reporter';
