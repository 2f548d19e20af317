import { hash } from 'node:crypto';
import { CHART_SCRIPT } from './chartScript';
import { DOM_SCRIPT } from './domScript';
import { MAIN_SCRIPT } from './mainScript';
import { MARKUP } from './markup';
import { STYLE } from './style';
import { VIEW_SCRIPT } from './viewScript';

// The page is made of strings, so that the compiler and any bundler carry it along.
const SCRIPT = DOM_SCRIPT + CHART_SCRIPT + VIEW_SCRIPT + MAIN_SCRIPT;

export const PAGE = `<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Breakwater</title>
<link rel="icon" href="data:,">
<style>${STYLE}</style>
</head>
<body>${MARKUP}<script type="module">${SCRIPT}</script></body>
</html>`;

/** With Trusted Types and no policy, the browser refuses to take any string as markup. */
export const PAGE_POLICY = [
  "default-src 'none'",
  `script-src 'sha256-${hash('sha256', SCRIPT, 'base64')}'`,
  `style-src 'sha256-${hash('sha256', STYLE, 'base64')}'`,
  "connect-src 'self'",
  'img-src data:',
  "base-uri 'none'",
  "form-action 'none'",
  "frame-ancestors 'none'",
  "require-trusted-types-for 'script'",
  "trusted-types 'none'",
].join('; ');
