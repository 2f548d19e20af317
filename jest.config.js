module.exports = {
  roots: ['<rootDir>/test'],
  transform: { '\\.ts$': ['@swc/jest', { jsc: { target: 'es2023' } }] },
  moduleNameMapper: { '^graphql-breakwater$': '<rootDir>/src/index.ts' },
  testTimeout: 30_000,
  // Suites start fleets of processes and hold them to deadlines. Side by side they would starve each other.
  maxWorkers: 1,
};
