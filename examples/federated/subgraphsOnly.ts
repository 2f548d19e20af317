import { readConfig } from '../shop/config';
import { run } from './run';
import { startSubgraphs } from './servers';

run(async () => {
  const subgraphs = await startSubgraphs(readConfig({ ...process.env, PORT: process.env.PORT || '4001' }));
  const lines = Object.entries(subgraphs.urls).map(([name, url]) => `${name}=${url}`);
  return { greeting: [...lines, 'The subgraphs are ready.'].join('\n'), close: () => subgraphs.close() };
});
