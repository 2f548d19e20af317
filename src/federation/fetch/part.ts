import type { CachePolicy } from '../../cache/read';
import type { Scope } from '../../directives/policy/cachedRule';
import { digest } from '../../support/digest';
import type { SubgraphRequest } from '../graph';
import { Canonical } from '../selection/canonical';
import type { Path } from '../selection/reshape';
import { everyField } from '../selection/selection';
import type { Picked, Use, Values } from '../selection/selection';
import { track } from '../selection/track';
import { partPolicy } from './partPolicy';
import type { Subgraph } from './subgraph';

export type Kind = SubgraphRequest['kind'];

export const ENTITIES = '_entities';

/** What one entry would hold: a root field, or the selection on one entity. It is the same for any caller. */
export class Part {
  readonly isLookup: boolean;
  /** Undefined: it goes past the cache. */
  readonly policy: CachePolicy | undefined;
  readonly scope: Scope;
  readonly writers: readonly Picked[];
  readonly locked: readonly Picked[];
  readonly canonical: Canonical;
  /** The field, or for a lookup its selection. */
  readonly text: string;
  /** The operation's directives. */
  readonly preface: string;
  /** Stands for all of the above in a key. */
  readonly id: string;

  constructor(
    { name, plan, fingerprint }: Subgraph,
    readonly kind: Kind,
    readonly top: Picked,
    directives: readonly Use[],
  ) {
    const fields = everyField(top);
    this.isLookup = top.field.name === ENTITIES;
    this.writers = fields.filter((field) => field.plan?.write);
    this.locked = fields.filter((field) => field.plan?.locked);
    const writes = kind === 'mutation' || this.writers.length > 0;

    const label = `${name} ${this.isLookup ? String(top.field.type) : `${top.parent.name}.${top.field.name}`}`;
    const rule = kind === 'query' && !writes ? partPolicy(plan, fields, label, this.isLookup) : undefined;
    this.policy = rule?.policy;
    this.scope = rule?.scope ?? 'VIEWER';
    if (writes || this.policy?.stored) track(plan, top);

    this.canonical = new Canonical(plan.graph, writes);
    this.text = this.isLookup ? this.canonical.below(top, true) : this.canonical.field(top);
    this.preface = this.canonical.directives(directives);
    // The policy follows from the fingerprint and the text, but for the keys that were added to the text.
    this.id = rule ? digest(JSON.stringify([fingerprint, rule, this.preface, this.text])) : '';
  }
}

/** A part, and for a lookup the entity that it is asked of. */
export interface Item {
  readonly part: Part;
  readonly representation?: Values | undefined;
  /** The representation's JSON. */
  readonly text?: string | undefined;
  /** Where it goes in the response. Only an explained request needs it. */
  readonly path?: Path | undefined;
}
