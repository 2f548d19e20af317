import { z } from 'zod';

const RULE = 'must be a long random secret in ASCII, as `openssl rand -hex 24` makes';

/** It travels in a header, which loses the spaces around it, such as a secret file's last line break. */
export const adminToken = z
  .string({ error: RULE })
  .trim()
  .regex(/^[ -~]+$/, RULE);
