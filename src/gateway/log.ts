import { pino } from 'pino';
import type { DestinationStream, Logger } from 'pino';
import type { Config } from './config/configShape';

export type Log = Logger;

/** JSON lines. Nothing that is logged may hold a header, a variable, a query's text or a whole URL. */
export function createLog(level: Config['log'], destination?: DestinationStream): Log {
  return pino(
    { level, timestamp: pino.stdTimeFunctions.isoTime, formatters: { level: (label) => ({ level: label }) } },
    destination,
  );
}
