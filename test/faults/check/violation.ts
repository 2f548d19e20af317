export interface Violation {
  promise: 'Fresh' | 'Same' | 'Private' | 'Once' | 'Up' | 'Bounded';
  message: string;
}
