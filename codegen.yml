generates:
  src/directives/sdl.generated.ts:
    schema: schema/directives.graphql
    plugins:
      - ./scripts/codegen-sdl.js
    config:
      file: schema/directives.graphql
      exportName: directiveSdl
