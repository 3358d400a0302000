// Uses Node's two clients against the heddle_server whose URL is on the command line. Exits 0 if all is well.
import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import http from "node:http";
import { buffer } from "node:stream/consumers";

const url = process.argv[2];
const payload = randomBytes(300_000);

const plain = await fetch(`${url}/plaintext`);
assert.equal(await plain.text(), "Hello, World!");
assert.ok(Math.abs(Date.parse(plain.headers.get("date")) - Date.now()) < 60_000);

const echoed = await fetch(`${url}/echo`, { method: "POST", body: new Blob([payload]).stream(), duplex: "half" });
assert.deepEqual(Buffer.from(await echoed.arrayBuffer()), payload);

const events = await fetch(`${url}/events`);
assert.equal(events.headers.get("content-type"), "text/event-stream");
let received = "";
for await (const text of events.body.pipeThrough(new TextDecoderStream())) {
  received += text;
  if (received.split("\n\n").length > 2) break;
}
assert.deepEqual(received.match(/^data: .*$/gm).slice(0, 2), ["data: tick 1", "data: tick 2"]);

const agent = new http.Agent({ keepAlive: true, maxSockets: 1 });
for (const reused of [false, true]) {
  const request = http.request(`${url}/echo`, { method: "POST", agent, headers: { Expect: "100-continue" } });
  await once(request, "continue");
  request.write(payload);
  request.addTrailers({ "X-Checksum": "none" });
  request.end();
  const [response] = await once(request, "response");
  assert.deepEqual(await buffer(response), payload);
  assert.equal(request.reusedSocket, reused);
}
agent.destroy();
