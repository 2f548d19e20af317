import fc from 'fast-check';
import { graphql } from 'graphql';
import { schemaOf } from '../instance';
import { createOrigin, modelSdl } from './origin';
import { modelRequest } from './requests';
import type { ModelRequest } from './requests';

/** Anything that serves the model's schema from one origin: instances of the library, or gateways. */
export interface Subject {
  fronts: ((request: ModelRequest) => Promise<unknown>)[];
  /** Puts the origin back to its first state, and empties the cache. */
  reset(): Promise<void>;
}

/** Whole responses serve only a query that comes again, so earlier ones come back: at once, later, and for others. */
function withRepeats(steps: [ModelRequest, number][]) {
  const queries: typeof steps = [];
  return steps.flatMap((step): typeof steps => {
    const earlier = queries.slice(-3);
    const [request, front] = step;
    if (!request.source.startsWith('query')) return [step, ...earlier, ...earlier];
    queries.push(step);
    const viewer = earlier.at(-1)?.[0].viewer ?? request.viewer;
    return [step, step, step, [{ ...request, viewer }, front]];
  });
}

/** Sends the same random requests to the subject and to a schema with no cache. Returns the latter's loads. */
export async function compareWithNoCache(
  { fronts, reset }: Subject,
  { seed = 20_240_229, numRuns = 20, repeats = false } = {},
) {
  const plain = createOrigin();
  const schema = schemaOf(modelSdl, plain.resolvers);
  const steps = fc.array(fc.tuple(modelRequest, fc.nat(fronts.length - 1)), { minLength: 30, maxLength: 40 });
  await fc.assert(
    fc.asyncProperty(steps, async (requests) => {
      plain.reset();
      await reset();
      for (const [request, front] of repeats ? withRepeats(requests) : requests) {
        const { source, variables: variableValues, viewer } = request;
        const expected = await graphql({ schema, source, variableValues, contextValue: { viewer } });
        // An invalid request would get the same answer from anything.
        expect(expected).toHaveProperty('data');
        expect(await fronts[front]!(request)).toEqual(JSON.parse(JSON.stringify(expected)));
      }
    }),
    { seed, numRuns, endOnFailure: true },
  );
  return { loads: plain.loads };
}
