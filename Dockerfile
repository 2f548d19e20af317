# The examples. They run from source, so the image has the development dependencies too.
FROM node:22-slim
WORKDIR /app

COPY package.json package-lock.json ./
RUN npm ci --include=dev --ignore-scripts && npm cache clean --force

COPY tsconfig.json ./
COPY schema schema
COPY src src
COPY examples examples

ENV HOST=0.0.0.0 PORT=4000
EXPOSE 4000
USER node

HEALTHCHECK --interval=5s --timeout=5s --start-period=60s \
  CMD ["node", "-e", "fetch(`http://127.0.0.1:${process.env.PORT}/graphql?query={__typename}`, { headers: { 'apollo-require-preflight': '1' } }).then((response) => process.exit(response.ok ? 0 : 1))"]

# Not `npm start`, so that SIGTERM goes straight to the server.
CMD ["node", "--import", "tsx", "examples/shop/main.ts"]
