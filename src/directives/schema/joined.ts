/** Like `flat`, which is slow enough to show on every miss. As a rule there is one list, and it is not copied. */
export function joined<T>(lists: readonly T[][]): T[] {
  return lists.length === 1 ? (lists[0] as T[]) : lists.flat();
}
