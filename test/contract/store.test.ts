import { backends, useStores } from './backends';
import { entryContract } from './entryContract';
import { lockContract } from './lockContract';
import { logContract } from './logContract';

describe.each(Object.keys(backends))('the store on %s', (name) => {
  const stores = useStores(backends[name]);
  describe('log', () => logContract(stores));
  describe('entries', () => entryContract(stores));
  describe('locks', () => lockContract(stores));
});
