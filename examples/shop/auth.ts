import { getDirective, MapperKind, mapSchema } from '@graphql-tools/utils';
import { defaultFieldResolver, GraphQLError, type GraphQLSchema } from 'graphql';
import type { Context } from './context';

/** A demo sign-in: callers are whoever they say they are. A real shop verifies a token here. */
export function viewerFromHeader(authorization: string | undefined): string | null {
  if (!authorization) return null;
  const name = /^Bearer +([\w.@-]{1,64})$/i.exec(authorization)?.[1];
  if (name !== undefined) return name;
  throw new GraphQLError(
    'Expected the header "authorization: Bearer <name>", with a name of 1 to 64 letters, digits or _ . @ -',
    { extensions: { code: 'UNAUTHENTICATED', http: { status: 401 } } },
  );
}

export function requireViewer({ viewer }: Context): string {
  if (viewer !== null) return viewer;
  throw new GraphQLError('Sign in with the header "authorization: Bearer <name>". Any name will do.', {
    extensions: { code: 'UNAUTHENTICATED' },
  });
}

/** Wraps the fields that have `@signedIn`. */
export function enforceSignIn(schema: GraphQLSchema): GraphQLSchema {
  return mapSchema(schema, {
    [MapperKind.OBJECT_FIELD]: (field) => {
      if (!getDirective(schema, field, 'signedIn')) return field;
      const { resolve = defaultFieldResolver } = field;
      return {
        ...field,
        resolve: (parent, args, context: Context, info) => {
          requireViewer(context);
          return resolve(parent, args, context, info);
        },
      };
    },
  });
}
