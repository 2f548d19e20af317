import { ApolloClient, gql, HttpLink, InMemoryCache } from '@apollo/client';

/** An Apollo Client for one viewer. Every query goes to the server, so that only the server's cache is tested. */
export function shopClient({ url }: { url: string }, viewer?: string) {
  const client = new ApolloClient({
    cache: new InMemoryCache(),
    link: new HttpLink({ uri: url, headers: viewer ? { authorization: `Bearer ${viewer}` } : {} }),
    queryDeduplication: false,
  });
  return {
    async query(source: string, variables?: Record<string, unknown>): Promise<any> {
      return (await client.query({ query: gql(source), variables, fetchPolicy: 'no-cache' })).data;
    },
    async mutate(source: string, variables?: Record<string, unknown>): Promise<any> {
      return (await client.mutate({ mutation: gql(source), variables, fetchPolicy: 'no-cache' })).data;
    },
  };
}

/** Matches what Apollo Client throws for a response with one error. */
export function refusal(code: string, message = '') {
  return { errors: [{ message: expect.stringContaining(message), extensions: { code } }] };
}
