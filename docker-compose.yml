# Two instances of the example shop that share one Redis and one PostgreSQL: docker compose up --build --wait
# Ports are published on loopback only, because the shop's sign-in is a demo.

# The instances' health check is in the Dockerfile.
x-shop: &shop
  build: .
  init: true
  environment:
    DATABASE_URL: postgres://shop:shop@postgres:5432/shop
    REDIS_URL: redis://redis:6379
  # Apollo Server gives requests 10 seconds to finish.
  stop_grace_period: 15s
  depends_on:
    postgres:
      condition: service_healthy
    redis:
      condition: service_healthy

services:
  shop-a:
    <<: *shop
    ports: ['127.0.0.1:4000:4000']

  shop-b:
    <<: *shop
    ports: ['127.0.0.1:4001:4000']

  redis:
    image: redis:7-alpine
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 2s
      retries: 15

  postgres:
    image: postgres:15-alpine
    environment:
      POSTGRES_USER: shop
      POSTGRES_PASSWORD: shop
      POSTGRES_DB: shop
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      # Over TCP: the server that the image runs while it initializes answers on the socket only.
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, shop]
      interval: 2s
      retries: 30

volumes:
  postgres:
