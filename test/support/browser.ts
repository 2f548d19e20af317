import { chromium, type Browser } from 'playwright-core';
import { requireProgram } from './programs';

// The last four keep Chromium from calling home.
const FLAGS = [
  '--disable-gpu',
  '--disable-quic',
  '--no-first-run',
  '--disable-background-networking',
  '--disable-component-update',
  '--disable-sync',
];

/** The system's Chromium, headless, with an empty profile. The caller closes it. */
export function startBrowser(): Promise<Browser> {
  return chromium.launch({ executablePath: requireProgram('chromium'), args: FLAGS });
}
