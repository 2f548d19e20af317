/** A record that cannot be read may have named anything, so it stands for everything. */
export function parseTags(json: string): string[] {
  try {
    const tags: unknown = JSON.parse(json);
    return Array.isArray(tags) && tags.every((tag) => typeof tag === 'string') ? tags : ['*'];
  } catch {
    return ['*'];
  }
}
