/** It forgets nothing, so the keys must be few, as a schema's types and fields are. */
export function memoized<K, V extends object | string | null>(compute: (key: K) => V): (key: K) => V {
  const known = new Map<K, V>();
  return (key) => {
    let value = known.get(key);
    if (value === undefined) known.set(key, (value = compute(key)));
    return value;
  };
}
