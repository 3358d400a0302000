// Gives each line of the file named on the command line (a connection's bytes, in hexadecimal) to Node's HTTP server,
// in memory, and prints what it made of them, also in hexadecimal, in the form that parser_test.cpp gives ours.
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { Duplex } from "node:stream";
import { setImmediate } from "node:timers/promises";

const fields = (raw) => raw.map((text, i) => (i % 2 ? `${text}\n` : `${text}: `)).join("");

const server = createServer({ maxHeaderSize: 65536 }, (request) => request.socket.requests.push(request));
server.on("checkExpectation", (request) => request.socket.requests.push(request));
server.on("clientError", () => {});

function describe(request) {
  const head = `${request.method} ${request.url} ${request.httpVersion}\n${fields(request.rawHeaders)}`;
  if (!request.complete) return head;
  return `${head}body: ${request.read()?.toString("latin1") ?? ""}\n${fields(request.rawTrailers)}end\n`;
}

const sockets = readFileSync(process.argv[2], "ascii").trimEnd().split("\n").map((line) => {
  const socket = new Duplex({ read() {}, write: (_bytes, _encoding, done) => done() });
  socket.requests = [];
  server.emit("connection", socket);
  socket.push(Buffer.from(line, "hex"));
  return socket;
});
await setImmediate();
console.log(sockets.map((s) => Buffer.from(s.requests.map(describe).join(""), "latin1").toString("hex")).join("\n"));
