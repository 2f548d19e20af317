import fc from 'fast-check';

export interface ModelRequest {
  source: string;
  variables: Record<string, unknown>;
  viewer: string | null;
}

const id = fc.constantFrom('1', '2', '3', '4');
const name = fc.constantFrom('"a"', '"b"', '"c"');
const text = (strings: TemplateStringsArray, ...parts: fc.Arbitrary<string>[]) =>
  fc.tuple(...parts).map((values) => String.raw(strings, ...values));

/** Up to three fields, each plain, under an alias, in an inline fragment or behind a variable. */
function selection(type: string, fields: fc.Arbitrary<string>[]) {
  const forms = fc.constantFrom(
    (field: string) => field,
    (field: string) => `... on ${type} { ${field} }`,
    (field: string) => `... @include(if: $flag) { ${field} }`,
  );
  return fc
    .array(fc.tuple(fc.oneof(...fields), forms, fc.boolean()), { minLength: 1, maxLength: 3 })
    .map((picks) =>
      picks
        .map(([field, form, aliased], i) => {
          // Fields with arguments would clash without an alias.
          const needsAlias = field.includes('(') || (aliased && !field.startsWith('...'));
          return form(needsAlias && !field.startsWith('...') ? `${type}${i}: ${field}` : field);
        })
        .join(' '),
    );
}

const leaves = (...names: string[]) => names.map((leaf) => fc.constant(leaf));
const product = selection('Product', leaves('id', 'name', 'liked', '...Card', 'category { name }'));
const category = selection('Category', [...leaves('id', 'name'), text`products { ...Card }`]);
const anyId = fc.oneof(id, fc.constant('$id'));

const query = selection('Query', [
  text`product(id: ${anyId}) { ${product} }`,
  text`category(id: ${anyId}) { ${category} }`,
  text`page(first: ${fc.constantFrom('1', '9')}) { totalCount edges { node { ${product} } } }`,
  text`search(name: ${name}) { __typename ... on Product { ${product} } ... on Category { ${category} } }`,
  ...leaves('favourites { ...Card }', 'likes'),
]);

const mutation = fc.oneof(
  text`createProduct(name: ${name}, categoryId: ${anyId}) { product { ${product} } }`,
  text`renameProduct(id: ${anyId}, name: ${name}) { ${product} }`,
  text`renameCategory(id: ${anyId}, name: ${name}) { ${category} }`,
  text`moveThenFail(productId: ${anyId}, categoryId: ${id})`,
  text`deleteProducts(where: { ${fc.oneof(text`id: ${anyId}`, text`name: ${name}`)} }) { count }`,
  text`like(productId: ${anyId})`,
);

function documentOf(operation: string, body: string) {
  const used = ['$id: ID!', '$flag: Boolean!'].filter((variable) => body.includes(variable.split(':')[0]!));
  const fragment = body.includes('...Card') ? 'fragment Card on Product { name liked }' : '';
  return `${operation} ${used.length > 0 ? `(${used.join(', ')})` : ''} { ${body} } ${fragment}`;
}

/** A valid query or mutation on the model's schema. */
export const modelRequest: fc.Arbitrary<ModelRequest> = fc.record({
  source: fc.oneof(
    { weight: 4, arbitrary: query.map((body) => documentOf('query', body)) },
    { weight: 1, arbitrary: mutation.map((body) => documentOf('mutation', body)) },
  ),
  variables: fc.record({ id, flag: fc.boolean() }),
  viewer: fc.constantFrom('ann', 'bob', null),
});
