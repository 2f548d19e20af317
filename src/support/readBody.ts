import type { IncomingMessage } from 'node:http';
import { ignore } from './promises';

type Done = (body: Buffer | undefined) => void;

/** Takes each chunk of a body, and then null. */
export type Sink = (chunk: Buffer | null) => void;

/**
 * Calls `done` with the whole body, or with nothing as soon as it is known to be too long, and then discards
 * the rest. A message that breaks off never calls it.
 */
export function bodySink({ headers }: IncomingMessage, maxBytes: number, done: Done): Sink {
  if (Number(headers['content-length']) > maxBytes) {
    done(undefined);
    return ignore;
  }
  const chunks: Buffer[] = [];
  let bytes = 0;
  return (chunk) => {
    if (bytes > maxBytes) return;
    if (!chunk) done(chunks.length === 1 ? chunks[0] : Buffer.concat(chunks));
    else if ((bytes += chunk.length) <= maxBytes) chunks.push(chunk);
    else done(undefined);
  };
}

export function readBody(message: IncomingMessage, maxBytes: number, done: Done): void {
  const sink = bodySink(message, maxBytes, done);
  message.on('data', sink).on('end', () => sink(null));
}
