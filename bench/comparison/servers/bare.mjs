import { Buffer } from 'node:buffer';
import { createServer } from 'node:http';
import { HOST, settings } from './settings.mjs';

const body = Buffer.from(settings.body);
const headers = { 'content-type': 'application/json; charset=utf-8', 'content-length': body.length };

createServer((_, response) => response.writeHead(200, headers).end(body)).listen(settings.port, HOST);
