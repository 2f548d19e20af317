/** Holds whoever passes until it is opened, so that a test sets the order of a race. */
export function gate() {
  let open!: () => void;
  let arrive!: () => void;
  const opened = new Promise<void>((resolve) => (open = resolve));
  const reached = new Promise<void>((resolve) => (arrive = resolve));
  return {
    open,
    reached,
    pass() {
      arrive();
      return opened;
    },
  };
}
