import type { CachePolicy, Loaded, Read, Renewal } from '../../cache/read';
import type { Trail } from '../../cache/trail';
import { carriedTags } from '../../invalidation/tags';
import type { Visit } from '../../invalidation/visit';
import { isClientError } from '../../support/errors';
import { isThenable } from '../../support/promises';
import type { MaybePromise } from '../../support/promises';
import type { HeaderValues } from '../graph';
import type { Path } from '../selection/reshape';
import { expectedTags, partTags } from '../tags/partTags';
import { cachedAnswer, failedAnswer } from './answer';
import type { Answer } from './answer';
import { unattended, withoutCredentials } from './execution';
import type { Execution } from './execution';
import type { Item } from './part';
import { send } from './send';
import type { Subgraph } from './subgraph';

/** An answer that is no entry, on its way through the cache to the caller who loaded it. */
class Unshared {
  constructor(readonly answer: Answer) {}
}

/** An answer that the cache should take for a failure of the origin. Waiters are given it too. */
class Failure extends Error {
  constructor(
    readonly answer: Answer,
    readonly loader: Read,
  ) {
    super('The origin answered with errors');
  }
}

/** One caller's read of one root field or one entity. */
export class PartRead implements Read {
  readonly visit: Visit;
  readonly trail: Trail | undefined;

  constructor(
    private readonly subgraph: Subgraph,
    private readonly execution: Execution,
    private readonly item: Item,
    readonly policy: CachePolicy,
    readonly key: string,
    private readonly ask: (item: Item) => Promise<Answer>,
  ) {
    ({ visit: this.visit, trail: this.trail } = execution.caller);
  }

  get scope(): string {
    return this.item.part.scope;
  }

  get isRepeatable(): boolean {
    return this.item.part.locked.length === 0;
  }

  path(): Path {
    return this.item.path ?? [];
  }

  renewal(): Renewal {
    const headers = withoutCredentials(this.execution.caller.keyedHeaders);
    return renewalOf(this.subgraph, this.item, this.policy, this.key, headers);
  }

  /** Stays synchronous on an L1 hit, and never rejects. */
  answer(): MaybePromise<Answer> {
    const found = this.subgraph.engine.cache.read(this);
    if (!isThenable(found)) return cachedAnswer(found);
    return Promise.resolve(found).then(
      (value) => (value instanceof Unshared ? value.answer : cachedAnswer(value)),
      (error: unknown) => {
        if (!(error instanceof Failure)) return failedAnswer(error);
        const isOwn = error.loader === this || error.answer.restriction === undefined;
        return isOwn ? error.answer : this.ask(this.item).catch(failedAnswer);
      },
    );
  }

  async load(): Promise<Loaded> {
    const { subgraph, item, policy } = this;
    const answer = await this.ask(item);
    const { value, errors, restriction } = answer;
    if (errors.length > 0) {
      const hasFailed = (value === null || policy.staleIfErrorMs > 0) && !errors.some(isClientError);
      if (hasFailed) throw new Failure(answer, this);
      return { value: new Unshared(answer) };
    }
    if (restriction !== undefined) {
      if (policy.stored) this.explain(restriction);
      return { value: new Unshared(answer) };
    }
    return {
      value,
      describe: async () => ({ tags: policy.stored ? await partTags(subgraph, item, value) : [] }),
    };
  }

  expectedTags(): readonly string[] {
    return carriedTags(expectedTags(this.subgraph, this.item));
  }

  /** The whole selection is in the key. */
  variantOf(): string {
    return '';
  }

  private explain(restriction: string): void {
    const { name, engine } = this.subgraph;
    const hint = restriction.endsWith('no-store')
      ? ' Apollo Server sends that by default: give it the plugin ApolloServerPluginCacheControlDisabled().'
      : '';
    engine.reporter.warnOnce(
      `${name} ${restriction}`,
      `${this.policy.field} is not cached when its response has ${restriction}.${hint}`,
    );
  }
}

/** Outside the class, so that what is kept holds no caller. */
function renewalOf(
  subgraph: Subgraph,
  item: Item,
  policy: CachePolicy,
  key: string,
  headers: HeaderValues,
): Renewal {
  return (visit) => {
    const execution = unattended(visit, headers);
    const ask = async (): Promise<Answer> => (await send(subgraph, execution, [item]))[0] as Answer;
    return new PartRead(subgraph, execution, item, policy, key, ask);
  };
}
