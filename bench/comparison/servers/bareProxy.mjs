// Close to the least that a gateway can do for the shop, to show how fast one could be. It knows the shop's fields
// and what a write touches, checks nothing, and has no guard against a read that races a write.
import { createServer } from 'node:http';
import { setImmediate } from 'node:timers';
import { parse } from 'graphql';
import { Redis } from 'ioredis';
import { Pool } from 'undici';
import { HOST, settings } from './settings.mjs';

const FIELDS = '{ id name stock description price brand category { id name } reviews { id rating body } }';
const ARGUMENTS = { product: 'id', products: 'categoryId' };

const origin = new Pool(`http://${HOST}:${settings.originPort}`);
const [redis, subscriber] = [
  new Redis(settings.redis, { enableAutoPipelining: true }),
  new Redis(settings.redis),
];
const [values, selections] = [new Map(), new Map()];

async function ask(operation, authorization) {
  const headers = { 'content-type': 'application/json', authorization };
  const { body } = await origin.request({
    path: '/graphql',
    method: 'POST',
    headers,
    body: JSON.stringify(operation),
  });
  return (await body.json()).data;
}

/** The misses of one turn of the event loop go in one request, whoever they are for. */
const misses = [];
const askMerged = (name, id) =>
  new Promise((resolve) => misses.push({ name, id, resolve }) === 1 && setImmediate(sendMisses));

async function sendMisses() {
  const batch = misses.splice(0).sort((a, b) => a.name.length - b.name.length);
  const fields = batch.map(({ name }, i) => `_${i}: ${name}(${ARGUMENTS[name]}: $_${i}) ${FIELDS}`);
  const data = await ask({
    query: `query (${batch.map((_, i) => `$_${i}: ID!`)}) { ${fields} }`,
    variables: Object.fromEntries(batch.map(({ id }, i) => [`_${i}`, id])),
  });
  batch.forEach(({ resolve }, i) => resolve(data[`_${i}`]));
}

async function load(key, name, id, authorization) {
  let value = JSON.parse(await redis.get(key));
  if (!value) {
    value =
      name === 'me'
        ? (await ask({ query: '{ me { id name } }' }, authorization)).me
        : await askMerged(name, id);
    await redis.set(key, JSON.stringify(value));
  }
  values.set(key, value);
  return value;
}

function read(name, id, authorization) {
  const key = `${name} ${name === 'me' ? authorization : id}`;
  if (!values.has(key)) values.set(key, load(key, name, id, authorization));
  return values.get(key);
}

async function write(operation) {
  const data = await ask(operation);
  const { id } = operation.variables;
  const keys = [`product ${id}`, ...(id <= 2000 ? [`products ${((id - 1) % 100) + 1}`] : [])];
  await Promise.all([redis.del(keys), redis.publish('writes', keys.join())]);
  return data;
}

const treeOf = (set) =>
  set?.selections.map((node) => ({ name: node.name.value, below: treeOf(node.selectionSet) }));

function shape(tree, value) {
  if (!tree) return value;
  if (Array.isArray(value)) return value.map((item) => shape(tree, item));
  const shaped = {};
  for (const { name, below } of tree) shaped[name] = shape(below, value[name]);
  return shaped;
}

async function answer(operation, authorization) {
  const { query, variables } = operation;
  if (!variables) return ask(operation);
  if (query.startsWith('mutation')) return write(operation);
  if (!selections.has(query)) selections.set(query, treeOf(parse(query).definitions[0].selectionSet));
  const data = {};
  for (const { name, below } of selections.get(query))
    data[name] = shape(below, await read(name, variables.id, authorization));
  return data;
}

await subscriber.subscribe('writes');
subscriber.on('message', (_, keys) => keys.split(',').forEach((key) => values.delete(key)));
createServer((request, response) => {
  let received = '';
  request.on('data', (chunk) => (received += chunk));
  request.on('end', async () => {
    const body = JSON.stringify({ data: await answer(JSON.parse(received), request.headers.authorization) });
    response
      .writeHead(200, ['content-type', 'application/json', 'content-length', body.length])
      .end(body, 'latin1');
  });
}).listen(settings.port, HOST);
