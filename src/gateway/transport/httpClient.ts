import { Agent } from 'undici';
import type { Dispatcher } from 'undici';
import type { SubgraphRequest, SubgraphResponse } from '../../federation/graph';
import type { Endpoint } from './endpoint';
import { Post } from './post';
import { subgraphResponse } from './subgraphResponse';

export type Fetch = Omit<SubgraphRequest, 'subgraph'>;

/** Idle connections close sooner than at most servers: a mutation sent as one closes is lost. */
const IDLE_MS = 4000;

function optionsOf({ url, headers: own }: Endpoint, fetch: Fetch): Dispatcher.DispatchOptions {
  const { query, variables } = fetch;
  const headers: Record<string, string> = {
    accept: 'application/graphql-response+json, application/json;q=0.9',
    'content-type': 'application/json',
    ...fetch.headers,
    ...own,
  };
  if (url.username || url.password) {
    const pair = decodeURIComponent(`${url.username}:${url.password}`);
    headers.authorization ??= `Basic ${Buffer.from(pair).toString('base64')}`;
  }
  const body = JSON.stringify({ query, variables });
  return { origin: url.origin, path: url.pathname + url.search, method: 'POST', headers, body };
}

/** Posts to subgraphs over connections that it keeps alive. */
export class HttpClient {
  // Each post has one timer, for all its stages.
  private readonly agent = new Agent({
    keepAliveTimeout: IDLE_MS,
    keepAliveMaxTimeout: IDLE_MS,
    headersTimeout: 0,
    bodyTimeout: 0,
  });

  constructor(private readonly maxBytes: number) {}

  async fetch(endpoint: Endpoint, fetch: Fetch): Promise<SubgraphResponse> {
    const options = optionsOf(endpoint, fetch);
    const post = new Post(endpoint, fetch, this.maxBytes, (handler) => this.agent.dispatch(options, handler));
    return subgraphResponse(endpoint, await post.received);
  }

  /** Fails the fetches that are under way. */
  close(): void {
    void this.agent.destroy();
  }
}
