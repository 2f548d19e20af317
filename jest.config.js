module.exports = {
  roots: ['<rootDir>/test'],
  transform: { '\\.ts$': ['@swc/jest', { jsc: { target: 'es2023' } }] },
  moduleNameMapper: { '^graphql-breakwater$': '<rootDir>/src/index.ts' },
  testTimeout: 30_000,
};
