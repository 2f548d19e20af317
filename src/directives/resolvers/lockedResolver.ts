import type { Lock } from '../../lock/hold';
import { UsageError } from '../../support/errors';
import type { LockedRule } from '../policy/lockedRule';
import type { FieldPlan } from '../policy/plan';
import type { TypeGraph } from '../schema/typeGraph';
import { FieldCall } from './fieldCall';
import type { Resolver, Runtime } from './runtime';
import { settleLists } from './settleLists';

/** Wraps a resolver in `@locked`. */
export function lockedResolver(
  runtime: Runtime,
  graph: TypeGraph,
  { coordinate, field }: FieldPlan,
  rule: LockedRule,
  resolve: Resolver,
): Resolver {
  return async (parent, args, context, info) => {
    const { texts, hasNull, hasUnknown } = await rule.key.fill(
      new FieldCall(runtime, graph.schema, parent, args, context, info),
    );
    if (hasNull || hasUnknown)
      throw new UsageError(`${coordinate} has no value for its lock's key, "${rule.key.text}".`);

    const under = async ([key, ...rest]: readonly string[], held?: Lock): Promise<unknown> => {
      if (key !== undefined) return runtime.engine.locks.run(key, rule, (lock) => under(rest, lock));
      Reflect.set(info, runtime.lockKey, held);
      // The items of a list are still at work when the resolver returns it.
      return (await settleLists(resolve(parent, args, context, info), field.type)).value;
    };
    // In one order everywhere, so that two callers cannot each hold what the other waits for.
    return under([...new Set(texts)].sort());
  };
}
