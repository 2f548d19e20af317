import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { LOOPBACK } from './ports';
import { requireProgram } from './programs';

/** A self-signed certificate for loopback, written into `dir`. */
export function createCertificate(dir: string) {
  const [certFile, keyFile] = [join(dir, 'cert.pem'), join(dir, 'key.pem')];
  const request = `req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=localhost`;
  const names = ['-addext', `subjectAltName=IP:${LOOPBACK}`];
  execFileSync(
    requireProgram('openssl'),
    [...request.split(' '), ...names, '-out', certFile, '-keyout', keyFile],
    { stdio: 'pipe' },
  );
  return { certFile, keyFile, ca: readFileSync(certFile, 'utf8') };
}
