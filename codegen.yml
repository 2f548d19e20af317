generates:
  src/directives/sdl.generated.ts:
    schema: schema/directives.graphql
    plugins:
      - ./scripts/codegen-sdl.js
    config:
      file: schema/directives.graphql
      exportName: directiveSdl

  examples/shop/resolvers/types.generated.ts:
    schema:
      - schema/directives.graphql
      - schema/shop.graphql
    plugins:
      - typescript
      - typescript-resolvers
    config:
      useTypeImports: true
      enumsAsTypes: true
      contextType: ../context#Context
      mapperTypeSuffix: Model
      mappers:
        Cart: ../data/carts#Cart
        CartItem: ../data/carts#CartItem
        Category: ../data/categories#Category
        Order: ../data/orders#Order
        Product: ../data/products#Product
        Review: ../data/reviews#Review
