import type { Engine } from '../../engine/engine';
import { digest } from '../../support/digest';
import type { Transport } from '../graph';
import type { Blueprint, SubgraphPlan } from '../sources/readSource';
import { Identities } from '../tags/identities';
import { TagRules } from '../tags/tagRules';

/** A subgraph, with all that a fetch from it needs. */
export interface Subgraph extends SubgraphPlan {
  readonly engine: Engine;
  readonly transport: Transport;
  readonly rules: TagRules;
  readonly identities: Identities;
}

export function subgraphsOf(blueprint: Blueprint, engine: Engine, transport: Transport): Subgraph[] {
  const identities = new Identities(blueprint);
  return blueprint.subgraphs.map((own) => ({
    ...own,
    engine,
    transport,
    identities,
    rules: new TagRules(own, blueprint.subgraphs),
    fingerprint: digest(JSON.stringify([own.name, own.fingerprint, identities.fingerprint(own.name)])),
  }));
}
