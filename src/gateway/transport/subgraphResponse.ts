import type { SubgraphResponse } from '../../federation/graph';
import { isRecord } from '../isRecord';
import type { Endpoint } from './endpoint';
import type { Received } from './post';
import { SubgraphError } from './subgraphError';

/** A refusal is no failure of the origin, so `staleIfError` must not hide it. */
const REFUSALS: Partial<Record<number, string>> = { 401: 'UNAUTHENTICATED', 403: 'FORBIDDEN' };

const utf8 = new TextDecoder();

function parse(body: Buffer): Record<string, unknown> {
  try {
    const json: unknown = JSON.parse(utf8.decode(body));
    return isRecord(json) ? json : {};
  } catch {
    return {};
  }
}

export function subgraphResponse(endpoint: Endpoint, { status, headers, body }: Received): SubgraphResponse {
  const { data, errors, extensions } = parse(body);
  const code = REFUSALS[status];
  const result: SubgraphResponse['result'] = {};
  if (data === null || isRecord(data)) result.data = data;
  if (isRecord(extensions)) result.extensions = extensions;
  if (Array.isArray(errors) && errors.length > 0) {
    result.errors = errors.map((given: unknown) => {
      const error = isRecord(given) ? given : { message: String(given) };
      return code ? { ...error, extensions: { code, ...(error.extensions as object) } } : error;
    });
  } else if (!result.data || status >= 300) {
    throw new SubgraphError(endpoint, `answered with status ${status} and no GraphQL response`, code);
  }
  const said = headers['cache-control']?.toString();
  const cacheControl = endpoint.ignoresNoStore ? said?.replace(/no-store/gi, '') : said;
  const { 'set-cookie': cookies = [] } = headers;
  return { result, cacheControl, setCookie: typeof cookies === 'string' ? [cookies] : cookies };
}
