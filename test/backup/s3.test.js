// S3: a real server for what works, and a small one of our own for what goes wrong.
import { hash } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { GetObjectCommand, ListObjectVersionsCommand, PutBucketVersioningCommand } from "@aws-sdk/client-s3";
import { generateIdentity } from "age-encryption";
import { expect, onTestFinished, test, vi } from "vitest";
import { filesHolding } from "../support/store-bytes.js";
import { KEY, machine } from "./machines.js";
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
  const identityFile = a.write("key", await generateIdentity());
  for (const each of [a, b]) await each.configure({ ...settings, identityFile });
  expect(await a.push()).toMatchObject({ rewritten: true });
  const words = Array.from({ length: 10 }, (_, n) => `turn ${n}`);
  for (const word of words) [await a.say("work", word), await a.push()];
  expect(await b.start(["--pull"]).ended).toEqual([0, null]);
  await b.say("work", "reply");
  await b.push();
  await a.pull();
  expect([await a.prompts("work"), a.warnings.length]).toEqual([["one", ...words, "reply"], 0]);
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
  const self = { objects: new Map(), requests: 0, fault: undefined, headers: {} };
  const listing = (prefix) => {
    const inside = [...self.objects].flatMap(([key, body]) =>
      key.startsWith(`/bucket/${prefix}`) ? [[key.slice(`/bucket/${prefix}`.length), body]] : [],
    );
    const entries = inside.map(([name, body]) =>
      name.includes("/")
        ? `<CommonPrefixes><Prefix>${prefix}${name.split("/")[0]}/</Prefix></CommonPrefixes>`
        : `<Contents><Key>${prefix}${name}</Key><Size>${body.length}</Size></Contents>`,
    );
    return `<ListBucketResult>${[...new Set(entries)].join("")}</ListBucketResult>`;
  };
  const server = createServer(async (request, response) => {
    const body = Buffer.concat(await request.toArray());
    const { pathname: key, searchParams } = new URL(request.url, "http://127.0.0.1");
    self.requests++;
    if (self.fault?.(request, response, body)) return;
    for (const [name, value] of Object.entries(self.headers)) response.setHeader(name, value);
    if (searchParams.has("list-type")) response.end(listing(searchParams.get("prefix")));
    else if (searchParams.has("versions")) refuse(response, 403, "AccessDenied");
    else if (request.method === "PUT") response.end(void self.objects.set(key, body));
    else if (request.method === "DELETE") response.end(void self.objects.delete(key));
    else if (self.objects.has(key)) response.end(self.objects.get(key));
    else refuse(response, 404, "NoSuchKey");
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  const settings = { url: "s3://bucket", endpoint: `http://127.0.0.1:${server.address().port}` };
  const join = (name, more, keys = KEYS) => machine(name, { ...settings, ...more }, keys);
  return Object.assign(self, { join });
}

const refuse = (response, status, code) =>
  response.writeHead(status).end(`<Error><Code>${code}</Code></Error>`);
const unavailable = (response) => refuse(response, 503, "SlowDown");

test("a push or a pull with nothing new makes the same few requests, however many sessions there are", async () => {
  const remote = await bucket();
  const [a, b] = [await remote.join("a"), await remote.join("b")];
  for (const count of [1, 20]) {
    for (let n = 0; n < count; n++) await a.say(`session-${count}-${n}`, "one");
    await a.push();
    await b.pull();
    remote.requests = 0;
    await a.push();
    await b.pull();
    expect(remote.requests).toBe(8);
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

test("a scrub removes the old versions that a real versioned bucket keeps", async () => {
  const Bucket = "versioned";
  const { endpoint, client } = await seaweed(Bucket);
  await client.send(
    new PutBucketVersioningCommand({ Bucket, VersioningConfiguration: { Status: "Enabled" } }),
  );
  const a = await machine("a", { url: `s3://${Bucket}/p`, endpoint }, KEYS);
  async function versionsHolding() {
    const { Versions } = await client.send(new ListObjectVersionsCommand({ Bucket, Prefix: "p/" }));
    const folder = `versions-${Math.random()}`;
    for (const [index, { Key, VersionId }] of Versions.entries()) {
      const { Body } = await client.send(new GetObjectCommand({ Bucket, Key, VersionId }));
      a.write(`${folder}/${index}-${Key.split("/").at(-1)}`, await Body.transformToByteArray());
    }
    return filesHolding(a.path(folder), KEY);
  }
  for (const word of [`use ${KEY}`, "two"]) [await a.say("work", word), await a.push()];
  expect(await versionsHolding()).not.toEqual([]);
  expect((await a.store.scrubSecrets()).remotes).toMatchObject([{ rewritten: true, left: [] }]);
  expect([await versionsHolding(), (await a.store.verifyRemote()).problems]).toEqual([[], []]);
}, 180_000);

test("old versions that cannot be removed make every scrub exit 3, and a bucket with none does not", async () => {
  for (const [headers, status] of [
    [{ "x-amz-version-id": "7" }, 3],
    [{}, 0],
  ]) {
    const remote = Object.assign(await bucket(), { headers });
    const a = await remote.join("a");
    await a.say("work", KEY);
    await a.push();
    for (let round = 0; round < 2; round++) {
      const scrub = a.start(["--scrub-secrets", "--yes"]);
      expect((await scrub.ended)[0]).toBe(status);
      expect(/keeps old versions[\s\S]*turnlog --clean-remote s3:\/\/bucket --yes/.test(scrub.err)).toBe(
        status === 3,
      );
    }
  }
});

test("every object comes with the checksum that Object Lock needs", async () => {
  const remote = await bucket();
  const a = await remote.join("a");
  await a.say("work", "one");
  remote.fault = ({ method, headers }, response, body) =>
    method === "PUT" &&
    headers["content-md5"] !== hash("md5", body, "base64") &&
    refuse(response, 400, "InvalidRequest");
  expect((await a.push()).sessions.length).toBe(1);
});

test("the region comes from the variables, then from the profile", async () => {
  const remote = await bucket();
  const regions = new Set();
  remote.fault = ({ headers }) => void regions.add(headers.authorization.split("/")[2]);
  for (const [variables, region] of [
    [{}, "garage"],
    [{ AWS_PROFILE: "work" }, "eu-north-1"],
    [{ AWS_REGION: "auto" }, "auto"],
  ]) {
    const a = await remote.join("a", {}, { ...KEYS, ...variables });
    vi.stubEnv(
      "AWS_CONFIG_FILE",
      a.write("aws", "[default]\nregion = garage\n[profile work]\nregion = eu-north-1\n"),
    );
    regions.clear();
    await a.push();
    expect([...regions]).toEqual([region]);
  }
});

test("a connection that is reset in the middle of a download is tried again", async () => {
  const remote = await bucket();
  const [a, b] = [await remote.join("a"), await remote.join("b")];
  await a.say("work", "one");
  await a.push();
  let resets = 2;
  remote.fault = ({ url }, response) =>
    url.includes(".pack") &&
    resets-- > 0 &&
    (response.writeHead(200, { "content-length": 99 }).write("turn", () => response.destroy()) || true);
  expect([(await b.pull()).failed, await b.prompts("work")]).toEqual([[], ["one"]]);
});

test.each([
  [400, "InvalidRequest", /refused a request/],
  [400, "AuthorizationHeaderMalformed", /wants another region/],
  [403, "AccessDenied", /refused access.*policy/],
  [403, "RequestTimeTooSkewed", /clock/],
  [501, "NotImplemented", /refused a request/],
])("a %i %s is a refusal, and no fault of the network", async (status, code, message) => {
  const remote = await bucket();
  const a = await remote.join("a");
  await a.say("work", "one");
  remote.fault = ({ method }, response) => method === "PUT" && refuse(response, status, code);
  await expect(a.push()).rejects.toMatchObject({
    code: "bad_config",
    message: expect.stringMatching(message),
  });
});
