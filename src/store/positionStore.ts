/** How far each change feed has been followed. */
export interface PositionStore {
  /** Does not reject: calls fail for as long as the store is out of reach. */
  open(): Promise<void>;
  read(key: string): Promise<string | undefined>;
  /** Reads the position, which from now on only this fence can move. */
  claim(key: string, fence: number): Promise<string | undefined>;
  /** False if the position was claimed by another since, or lost. */
  save(key: string, fence: number, position: string): Promise<boolean>;
  close(): void;
}
