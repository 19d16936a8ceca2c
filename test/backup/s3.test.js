// S3: a real server for what works, and a small one of our own for what goes wrong.
import { once } from "node:events";
import { createServer } from "node:http";
import { generateIdentity } from "age-encryption";
import { expect, onTestFinished, test } from "vitest";
import { machine } from "./machines.js";
import { isolateAws, KEYS, seaweed } from "./seaweed.js";

test("machines sync through SeaweedFS, past the end of a listing's first page", async () => {
  const { endpoint, put } = await seaweed("team");
  const settings = { url: "s3://team/some prefix/", endpoint };
  const [a, b] = [await machine("a", settings, KEYS), await machine("b", settings, KEYS)];
  // These sort before any machine's prefix.
  for (let at = 0; at < 1050; at += 25)
    await Promise.all(Array.from({ length: 25 }, (_, n) => put(`some prefix/machines/!${at + n}`)));

  await a.say("work", "one");
  await a.push();
  expect(a.warnings).toMatchObject([
    { code: "secret", message: expect.stringMatching(/is not encrypted, and sessions hold secrets/) },
  ]);
  const identityFile = a.write("key", await generateIdentity());
  for (const each of [a, b]) await each.configure({ ...settings, identityFile });
  expect(await a.push()).toMatchObject({ rewritten: true });
  const words = Array.from({ length: 10 }, (_, n) => `turn ${n}`);
  for (const word of words) [await a.say("work", word), await a.push()];
  expect(await b.start(["--pull"]).ended).toEqual([0, null]);
  await b.say("work", "reply");
  await b.push();
  await a.pull();
  expect([await a.prompts("work"), a.warnings.length]).toEqual([["one", ...words, "reply"], 1]);
  expect(await a.store.verifyRemote()).toMatchObject({
    problems: [],
    machines: [{ unlisted: 0 }, { unlisted: 0 }],
  });

  await expect(a.push({ remote: "s3://absent/x" })).rejects.toThrow(/has no bucket for s3:\/\/absent\/x/);
  await expect(a.pull({ remote: "s3://absent/x" })).rejects.toThrow(/has no bucket/);
  const stranger = await machine("c", settings, { ...KEYS, AWS_SECRET_ACCESS_KEY: "wrong" });
  await expect(stranger.pull()).rejects.toThrow(/refused the credentials .*403/);
}, 180_000);

/** Keeps objects in memory. `fault` may answer a request in its place. */
async function bucket() {
  isolateAws();
  const self = { objects: new Map(), requests: 0, fault: undefined };
  const server = createServer(async (request, response) => {
    const body = Buffer.concat(await request.toArray());
    const { pathname: key, searchParams } = new URL(request.url, "http://127.0.0.1");
    self.requests++;
    if (self.fault?.(request, response)) return;
    if (searchParams.has("list-type")) {
      const folders = new Set([...self.objects.keys()].map((each) => each.split("/").slice(2, 4).join("/")));
      const listed = [...folders].map((each) => `<CommonPrefixes><Prefix>${each}/</Prefix></CommonPrefixes>`);
      response.end(`<ListBucketResult>${listed.join("")}</ListBucketResult>`);
    } else if (request.method === "PUT") response.end(void self.objects.set(key, body));
    else if (request.method === "DELETE") response.end(void self.objects.delete(key));
    else if (self.objects.has(key)) response.end(self.objects.get(key));
    else response.writeHead(404).end("<Error><Code>NoSuchKey</Code></Error>");
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  const settings = { url: "s3://bucket", endpoint: `http://127.0.0.1:${server.address().port}` };
  const join = (name, more, keys = KEYS) => machine(name, { ...settings, ...more }, keys);
  return Object.assign(self, { join });
}

const unavailable = (response) => response.writeHead(503).end("<Error><Code>SlowDown</Code></Error>");

test("a push or a pull with nothing new makes two requests, however many sessions there are", async () => {
  const remote = await bucket();
  const [a, b] = [await remote.join("a"), await remote.join("b")];
  for (const count of [1, 20]) {
    for (let n = 0; n < count; n++) await a.say(`session-${count}-${n}`, "one");
    await a.push();
    await b.pull();
    remote.requests = 0;
    await a.push();
    await b.pull();
    expect(remote.requests).toBe(4);
  }
});

test("a 503 is tried again, and one that lasts leaves the remote as it was", async () => {
  const remote = await bucket();
  const [a, b] = [await remote.join("a"), await remote.join("b")];
  await a.say("work", "one");
  remote.fault = (_, response) => remote.requests % 2 === 1 && unavailable(response);
  await a.push();
  await a.say("work", "two");
  remote.fault = ({ method, url }, response) =>
    method === "PUT" && url.includes("manifest") && unavailable(response);
  await expect(a.push()).rejects.toThrow(/is not available \(503 SlowDown.*Try again later/);
  await b.pull();
  expect(await b.prompts("work")).toEqual(["one"]);
  remote.fault = undefined;
  await a.push();
  await b.pull();
  // The pack that was never published has been removed.
  expect([await b.prompts("work"), remote.objects.size]).toEqual([["one", "two"], 3]);
});

test.each([
  ["before it answers", () => true],
  [
    "in the middle of a pack",
    (response) => response.writeHead(200, { "content-length": 99 }).write("turn") || true,
  ],
])("a server that stalls %s is given up on", async (_, stall) => {
  const remote = await bucket();
  const [a, b] = [await remote.join("a"), await remote.join("b", { timeoutSeconds: 1 })];
  await a.say("work", "one");
  await a.push();
  remote.fault = ({ url }, response) => url.includes(".pack") && stall(response);
  await expect(b.pull()).rejects.toThrow(/did not answer for 1 s/);
  expect(await b.sessions()).toEqual([]);
});

test("with no credentials, the command says which to set, and nothing else", async () => {
  const remote = await bucket();
  const a = await remote.join("a", {}, { AWS_EC2_METADATA_DISABLED: "true" });
  const command = a.start(["--pull"]);
  await command.ended;
  expect(command.err).toMatch(
    /^turnlog: No credentials were found for s3:\/\/bucket\. Set AWS_ACCESS_KEY_ID.*\n$/,
  );
});
