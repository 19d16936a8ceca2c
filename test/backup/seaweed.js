/** A real S3 server on loopback, with dummy keys, for as long as the test lasts. */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync, rmSync } from "node:fs";
import { createServer } from "node:net";
import { CreateBucketCommand, PutObjectCommand, S3Client } from "@aws-sdk/client-s3";
import { onTestFinished, vi } from "vitest";
import { needs, sandbox, until } from "../support/sandbox.js";

export const KEYS = {
  AWS_ACCESS_KEY_ID: "dummy",
  AWS_SECRET_ACCESS_KEY: "dummy-secret",
  AWS_EC2_METADATA_DISABLED: "true",
};

/** The SDK reads this process's own variables and home too. */
export function isolateAws() {
  for (const name of Object.keys(process.env)) if (name.startsWith("AWS_")) vi.stubEnv(name, undefined);
  for (const [name, value] of Object.entries({ ...KEYS, HOME: sandbox().userHome })) vi.stubEnv(name, value);
  vi.stubEnv("AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED", "true");
  onTestFinished(() => void vi.unstubAllEnvs());
}

async function freePorts(count) {
  const servers = Array.from({ length: count }, () => createServer().listen(0, "127.0.0.1"));
  await Promise.all(servers.map((server) => once(server, "listening")));
  const ports = servers.map((server) => server.address().port);
  await Promise.all(servers.map((server) => once(server.close(), "close")));
  return ports;
}

export async function seaweed(Bucket) {
  needs("weed");
  isolateAws();
  const box = sandbox();
  const credentials = { accessKeyId: KEYS.AWS_ACCESS_KEY_ID, secretAccessKey: KEYS.AWS_SECRET_ACCESS_KEY };
  const user = {
    name: "tests",
    credentials: [{ accessKey: credentials.accessKeyId, secretKey: credentials.secretAccessKey }],
    actions: ["Admin", "Read", "Write", "List"],
  };
  const ports = await freePorts(8);
  const flags = ["s3", "master", "volume", "filer"].flatMap((part) => [`${part}.port`, `${part}.port.grpc`]);
  const args = [
    ...["server", "-s3", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false", `-dir=${box.cwd}`],
    ...["-s3.port.iceberg=0", "-master.volumeSizeLimitMB=64", "-volume.max=32", "-volume.minFreeSpace=0"],
    `-s3.config=${box.write("s3.json", JSON.stringify({ identities: [user] }))}`,
    ...flags.map((flag, index) => `-${flag}=${ports[index]}`),
  ];
  const server = spawn("weed", args, { cwd: box.cwd, env: box.env, stdio: "ignore" });
  const ended = once(server, "close");
  const endpoint = `http://127.0.0.1:${ports[0]}`;
  const client = new S3Client({ endpoint, credentials, region: "us-east-1", forcePathStyle: true });
  onTestFinished(async () => {
    client.destroy();
    server.kill("SIGKILL");
    await ended;
    // It puts its sockets there, whatever TMPDIR says.
    for (const name of readdirSync("/tmp"))
      if (name.startsWith("seaweedfs-") && ports.some((port) => name.endsWith(`-${port}.sock`)))
        rmSync(`/tmp/${name}`);
  });
  // It refuses requests while it starts, and again while it makes room for the first objects.
  const works = (request) => client.send(request).then(Boolean, () => false);
  const put = (Key) =>
    until(() => works(new PutObjectCommand({ Bucket, Key, Body: "x" })), `a put of ${Key}`);
  await until(() => works(new CreateBucketCommand({ Bucket })), "SeaweedFS to start");
  await put("ready");
  return { endpoint, put, client };
}
