import { ApolloServer } from '@apollo/server';
import { execute, Kind } from 'graphql';
import { startInstance } from '../support/instance';

test("an execution that a resolver starts with the request's own operation is not replayed into", async () => {
  const again = async (_: unknown, __: unknown, contextValue: unknown, { schema, operation }: any) => {
    const document = { kind: Kind.DOCUMENT, definitions: [operation] } as const;
    return (await execute({ schema, document, contextValue, variableValues: { inner: true } })).data?.n;
  };
  const { schema, breakwater } = await startInstance('type Query { again: Int, n: Int @cached(ttl: 60) }', {
    Query: { n: () => 1, again },
  });
  const server = new ApolloServer<any>({ schema, plugins: [breakwater.apolloPlugin()] });
  for (let i = 0; i < 4; i++) {
    const { body }: any = await server.executeOperation({
      query: 'query ($inner: Boolean = false) { again @skip(if: $inner) n }',
    });
    expect(body.singleResult.data).toEqual({ again: 1, n: 1 });
  }
  await server.stop();
});
