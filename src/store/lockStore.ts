export type Grant =
  | { readonly granted: true; readonly fence: number }
  | { readonly granted: false; readonly remainingMs: number };

export interface LockStore {
  acquire(key: string, token: string, leaseMs: number): Promise<Grant>;
  /** False when the token no longer holds the lock. */
  renew(key: string, token: string, leaseMs: number): Promise<boolean>;
  release(key: string, token: string): Promise<boolean>;
}
