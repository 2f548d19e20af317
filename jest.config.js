module.exports = {
  roots: ['<rootDir>/test'],
  transform: { '\\.ts$': ['@swc/jest', { jsc: { target: 'es2023' } }] },
  moduleNameMapper: { '^graphql-breakwater$': '<rootDir>/src/index.ts' },
  // Globals are slow to reach in jest's sandbox, and hashing reaches for this one all the time.
  sandboxInjectedGlobals: ['Math'],
  testTimeout: 30_000,
  // Suites start fleets of processes and hold them to deadlines. Side by side they would starve each other.
  maxWorkers: 1,
};
