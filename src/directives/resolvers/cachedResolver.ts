import { OperationTypeNode } from 'graphql';
import type { GraphQLResolveInfo } from 'graphql';
import type { CachePolicy, Loaded, Read } from '../../cache/read';
import type { Trail } from '../../cache/trail';
import type { Visit } from '../../invalidation/visit';
import type { CachedRule } from '../policy/cachedRule';
import { EntryTags } from '../tags/entryTags';
import type { TaggedField } from '../tags/entryTags';
import { EntryKeys } from './entryKey';
import { FieldCall } from './fieldCall';
import type { Resolver, Runtime } from './runtime';
import { Selections } from './selection';
import { settleLists } from './settleLists';

interface CachedField {
  readonly policy: CachePolicy;
  readonly shape: TaggedField;
  readonly tags: EntryTags;
  readonly selections: Selections;
  readonly resolve: Resolver;
}

class FieldRead implements Read {
  readonly policy: CachePolicy;

  constructor(
    private readonly field: CachedField,
    private readonly call: FieldCall,
    readonly key: string,
    readonly visit: Visit,
    readonly trail: Trail | undefined,
  ) {
    this.policy = field.policy;
  }

  async load(): Promise<Loaded> {
    const { field, call } = this;
    // Before the resolver runs, since it may change its parent or its arguments.
    const expected = this.policy.stored ? this.expectedTags() : [];
    const watched = field.selections.watch(call.info);
    const result = field.resolve(call.parent, call.args, call.context, watched.info);
    const { value, hasErrors } = await settleLists(result, field.shape.type);
    if (hasErrors) return { value };
    return {
      value,
      describe: async () => {
        const { aspects } = watched;
        const tags = this.policy.stored ? [...expected, ...(await field.tags.of(call, value))] : [];
        return { tags, variant: aspects === 0 ? undefined : { aspects, digest: this.variantOf(aspects) } };
      },
    };
  }

  expectedTags(): readonly string[] {
    return this.field.tags.expected(this.call);
  }

  variantOf(aspects: number): string {
    return this.field.selections.digestOf(this.call.info, aspects);
  }
}

/** Wraps a resolver in `@cached`, `@singleFlight` or both. */
export function cachedResolver(
  runtime: Runtime,
  rule: CachedRule,
  shape: TaggedField,
  resolve: Resolver,
): Resolver {
  const { engine, requests } = runtime;
  const { graph } = shape;
  const keys = new EntryKeys(runtime, rule, graph.fingerprint(shape.type));
  const field = {
    policy: rule.policy,
    shape,
    resolve,
    tags: new EntryTags(shape),
    selections: new Selections(engine.freezer),
  };

  const read = (call: FieldCall, key: string | undefined, visit: Visit): unknown => {
    const { parent, args, context, info } = call;
    const trail = requests.shortcutOf(context, info)?.trailOf(info);
    if (key !== undefined) return engine.cache.read(new FieldRead(field, call, key, visit, trail));
    trail?.spoil();
    return resolve(parent, args, context, info);
  };

  const visitOf = (context: unknown, info: GraphQLResolveInfo): Visit | undefined => {
    if (info.operation.operation !== OperationTypeNode.QUERY) return undefined;
    const visit = requests.visit(context, info);
    if (!visit) {
      const fix = 'Call apply on the whole schema, or make the context with wrapContext';
      engine.reporter.warnOnce(
        'root',
        `${rule.policy.field} is not cached below a root field that was added after apply. ${fix}.`,
      );
    }
    return visit;
  };

  return (parent, args, context, info) => {
    const visit = visitOf(context, info);
    if (!visit) return resolve(parent, args, context, info);
    const call = new FieldCall(runtime, graph.schema, parent, args, context, info);
    const key = keys.of(call);
    return typeof key === 'object' ? key.then((found) => read(call, found, visit)) : read(call, key, visit);
  };
}
