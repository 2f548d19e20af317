import type { IncomingMessage } from 'node:http';
import { HeaderMap } from '@apollo/server';
import type { Apollo, Passage } from '../apolloServer';
import { isRecord } from '../isRecord';
import type { QueryLimits } from '../queryLimits';
import { Refusal } from '../refusal';
import { JSON_TYPE } from './sender';

export interface Outcome {
  readonly status: number;
  readonly type: string;
  /** Set only with a refusal, which names the methods that would do. */
  readonly allow: string | undefined;
  readonly body: string;
}

function parseJson(text: string, what: string): unknown {
  try {
    return JSON.parse(text.replace(/^\uFEFF/, ''));
  } catch {
    throw new Refusal(400, `The ${what} is not valid JSON.`);
  }
}

function paramsOf(search: string): Record<string, unknown> {
  const params = new URLSearchParams(search);
  return {
    query: params.get('query'),
    variables: parseJson(params.get('variables') ?? '{}', 'variables parameter'),
  };
}

/** Runs a request in Apollo Server, once it is within the limits. `text` is its body, or its query string. */
export async function passThrough(
  { method = '', headers: { accept } }: IncomingMessage,
  text: string,
  { apollo, limits, passage }: { apollo: Apollo; limits: QueryLimits; passage: Passage },
): Promise<Outcome> {
  const isGet = method === 'GET';
  const params = isGet ? paramsOf(text) : parseJson(text, 'request body');
  if (isRecord(params)) limits.check(params.query, params.variables);

  const { status, headers, body } = await apollo.executeHTTPGraphQLRequest({
    httpGraphQLRequest: {
      method,
      // It gets no other header, so nothing outside a stored response's key can shape that response.
      headers: new HeaderMap(accept === undefined ? [] : [['accept', accept]]),
      search: isGet ? text : '',
      body: isGet ? undefined : params,
    },
    context: async () => ({ passage }),
  });
  if (body.kind !== 'complete') throw new Error('Apollo Server streamed a response that came in one piece.');
  return {
    status: status ?? 200,
    type: headers.get('content-type') ?? JSON_TYPE,
    allow: headers.get('allow'),
    body: body.string,
  };
}
