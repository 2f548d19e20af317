import { startInstance } from './instance';

/** Wraps each root query resolver, so that `loads` lists the origin calls by field. */
export function counted(resolvers: any) {
  const loads: string[] = [];
  const Query = Object.fromEntries(
    Object.entries<any>(resolvers.Query).map(([name, resolve]) => [
      name,
      (...parameters: unknown[]) => {
        loads.push(name);
        return resolve(...parameters);
      },
    ]),
  );
  return { loads, resolvers: { ...resolvers, Query } };
}

/** An instance in memory that tells which of some queries a write sends back to the origin. */
export async function startProbe(sdl: string, given: any, queries: Record<string, string>, options = {}) {
  const { loads, resolvers } = counted(given);
  const instance = await startInstance(sdl, resolvers, { delay: 0, ...options });
  const missed = async () => {
    const names: string[] = [];
    for (const [name, query] of Object.entries(queries)) {
      loads.length = 0;
      await instance.data(query);
      if (loads.length > 0) names.push(name);
    }
    return names;
  };
  await missed();
  expect(await missed()).toEqual([]);
  return {
    ...instance,
    /** The names of the queries that a mutation, or a list of tags, invalidates. */
    async reached(write: string | string[], context = {}) {
      if (Array.isArray(write)) await instance.breakwater.invalidate(write);
      else {
        const response = await instance.run(`mutation { ${write} }`, context);
        // A mutation that is not valid reaches nothing, which a test must not take for a result.
        expect(response.errors?.filter((error: any) => !error.path) ?? []).toEqual([]);
      }
      return missed();
    },
  };
}
