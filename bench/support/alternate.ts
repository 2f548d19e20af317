const WARM_UP_ROUNDS = 2;

/** Measures each contender once a round. The order rotates, so that drift and going first favour nobody. */
export async function alternate<Name extends string, Sample>(
  names: readonly Name[],
  rounds: number,
  measure: (name: Name) => Promise<Sample>,
): Promise<Record<Name, Sample[]>> {
  const samples = Object.fromEntries(names.map((name) => [name, [] as Sample[]])) as Record<Name, Sample[]>;
  for (let round = 0; round < WARM_UP_ROUNDS + rounds; round++) {
    for (let turn = 0; turn < names.length; turn++) {
      const name = names[(round + turn) % names.length]!;
      const sample = await measure(name);
      if (round >= WARM_UP_ROUNDS) samples[name].push(sample);
    }
  }
  return samples;
}
