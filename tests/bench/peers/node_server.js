// /plaintext on Node's own HTTP server.
const http = require('node:http');

const body = 'Hello, World!';
const headers = { 'Content-Type': 'text/plain', 'Content-Length': body.length };

http
  .createServer({ keepAliveTimeout: 60_000 }, (request, response) => {
    if (request.url === '/plaintext') response.writeHead(200, headers).end(body);
    else response.writeHead(404).end();
  })
  .listen({ host: '127.0.0.1', port: Number(process.argv.at(-1)), backlog: 4096 });
