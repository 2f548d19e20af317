export function isDatabaseUrl(text: string, protocols: RegExp): boolean {
  const url = URL.parse(text);
  if (!url || !protocols.test(url.protocol)) return false;
  try {
    decodeURIComponent(text);
  } catch {
    return false;
  }
  // A bare `/`, `?` or `#` in the password would leave a part of it in what `addressOf` shows.
  return ![url.pathname, url.hash, ...url.searchParams.keys()].some((part) => part.includes('@'));
}

/** `host:port/database`, without the credentials. */
export function addressOf(text: string, defaultPort: number): string {
  const { hostname, port, pathname, searchParams } = new URL(text);
  const host = searchParams.get('host') ?? searchParams.get('socketPath') ?? hostname;
  return `${host}:${port || defaultPort}${pathname}`;
}
