import type { IncomingMessage, OutgoingHttpHeaders } from 'node:http';
import { readBody } from '../../support/readBody';

const MAX_BODY_BYTES = 1024 * 1024;

export interface Answer {
  readonly status: number;
  readonly headers: OutgoingHttpHeaders;
  readonly body: string;
}

export function json(status: number, value: unknown, headers: OutgoingHttpHeaders = {}): Answer {
  return {
    status,
    headers: { 'content-type': 'application/json; charset=utf-8', ...headers },
    body: JSON.stringify(value),
  };
}

/** A request that is turned away. */
export class AdminError extends Error {
  constructor(
    readonly status: number,
    message: string,
    readonly headers: OutgoingHttpHeaders = {},
  ) {
    super(message);
  }
}

function bodyOf(request: IncomingMessage): Promise<Buffer> {
  return new Promise((resolve, reject) => {
    request.on('error', () => reject(new AdminError(400, 'The request broke off.')));
    readBody(request, MAX_BODY_BYTES, (body) => {
      if (body) resolve(body);
      else reject(new AdminError(413, `The body has more than ${MAX_BODY_BYTES} bytes.`));
    });
  });
}

export async function readJson(request: IncomingMessage & { body?: unknown }): Promise<unknown> {
  // A body parser in front of us, as in Express, has read the stream and left its result.
  const body = request.readableEnded ? request.body : await bodyOf(request);
  if (typeof body !== 'string' && !Buffer.isBuffer(body)) return body;
  try {
    return JSON.parse(body.toString());
  } catch {
    throw new AdminError(400, 'The body is not valid JSON.');
  }
}
