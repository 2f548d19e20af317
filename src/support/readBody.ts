import type { IncomingMessage } from 'node:http';

/**
 * Calls `done` with the whole body, or with nothing as soon as it is known to be too long, and then discards
 * the rest. A message that breaks off never calls it.
 */
export function readBody(
  message: IncomingMessage,
  maxBytes: number,
  done: (body: Buffer | undefined) => void,
): void {
  if (Number(message.headers['content-length']) > maxBytes) {
    done(undefined);
    return;
  }
  const chunks: Buffer[] = [];
  let bytes = 0;
  message.on('data', (chunk: Buffer) => {
    if (bytes > maxBytes) return;
    bytes += chunk.length;
    if (bytes <= maxBytes) chunks.push(chunk);
    else done(undefined);
  });
  message.on('end', () => {
    if (bytes <= maxBytes) done(chunks.length === 1 ? chunks[0] : Buffer.concat(chunks));
  });
}
