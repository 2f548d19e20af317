import { ApolloServer } from '@apollo/server';
import { makeExecutableSchema } from '@graphql-tools/schema';
import { execute, parse, type DocumentNode, type FormattedExecutionResult } from 'graphql';
import { responseOf, type Context, type StartFront } from './front';

/** Half the queries run under plain `execute`. The rest go through Apollo Server, whose plugin replays results. */
const start: StartFront = async ({ library, options, typeDefs, resolvers }) => {
  const breakwater = await library.createBreakwater<Context>({ ...options, viewer: ({ viewer }) => viewer });
  const schema = breakwater.apply(
    makeExecutableSchema({ typeDefs: [library.directiveTypeDefs, typeDefs], resolvers }),
  );
  const server = new ApolloServer<Context>({ schema, plugins: [breakwater.apolloPlugin()] });
  await server.start();
  const documents = new Map<string, DocumentNode>();

  const run = async (query: string, variables: Record<string, unknown>, contextValue: Context) => {
    if (query.startsWith('mutation') || contextValue.operation % 2 === 0) {
      const { body } = await server.executeOperation({ query, variables }, { contextValue });
      return body.kind === 'single' ? body.singleResult : body.initialResult;
    }
    const document = documents.get(query) ?? parse(query);
    documents.set(query, document);
    return execute({ schema, document, variableValues: variables, contextValue });
  };

  return async (query, variables, context) =>
    responseOf((await run(query, variables, context)) as FormattedExecutionResult);
};

export default start;
