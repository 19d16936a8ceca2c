/** A remote that is a bucket of S3, or of any server that speaks its protocol. The SDK signs and retries. */
import type { Readable } from "node:stream";
import { DeleteObjectCommand, GetObjectCommand, ListObjectsV2Command, PutObjectCommand, S3Client } from "#s3";
import type { Env } from "../config/settings.js";
import { messageOf, TurnlogError } from "../model/errors.js";
import { clip } from "../model/text.js";
import { type ObjectStore, overLimit } from "./objects.js";

const ATTEMPTS = 3;
const MAX_LISTED = 1_000_000;

export interface Bucket {
  url: string;
  endpoint: string | undefined;
  timeoutSeconds: number;
}

function parseUrl(url: string): { Bucket: string; prefix: string } {
  const [Bucket = "", ...parts] = url.slice("s3://".length).split("/").filter(Boolean);
  if (!/^[\w][\w.-]+$/.test(Bucket) || parts.some((part) => part === "." || part === ".."))
    throw new TurnlogError("bad_usage", `"${clip(url, 80)}" names no bucket. Write s3://bucket/prefix.`);
  return { Bucket, prefix: parts.map((part) => `${part}/`).join("") };
}

function connect({ endpoint, timeoutSeconds }: Bucket, env: Env): S3Client {
  const { AWS_ACCESS_KEY_ID: accessKeyId, AWS_SECRET_ACCESS_KEY: secretAccessKey } = env;
  const timeout = timeoutSeconds * 1000;
  return new S3Client({
    endpoint,
    forcePathStyle: endpoint !== undefined,
    // AWS redirects to a bucket's own region, and most other servers take any.
    region: env.AWS_REGION ?? env.AWS_DEFAULT_REGION ?? "us-east-1",
    followRegionRedirects: endpoint === undefined,
    // Without keys in the variables, the SDK looks where the AWS tools do.
    credentials:
      accessKeyId && secretAccessKey
        ? { accessKeyId, secretAccessKey, sessionToken: env.AWS_SESSION_TOKEN }
        : undefined,
    maxAttempts: ATTEMPTS,
    requestHandler: { connectionTimeout: timeout, socketTimeout: timeout },
    // Not every server knows the newer checksums, and every object is checked against its manifest anyway.
    requestChecksumCalculation: "WHEN_REQUIRED",
    responseChecksumValidation: "WHEN_REQUIRED",
  });
}

/** On Node 20 the SDK warns that its future versions will need Node 22. That is no news for turnlog's users. */
function withoutNodeWarning<T>(create: () => T): T {
  const name = "AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED";
  if (name in process.env) return create();
  process.env[name] = "true";
  try {
    return create();
  } finally {
    delete process.env[name];
  }
}

function explain(error: unknown, { url, endpoint, timeoutSeconds }: Bucket): TurnlogError {
  if (error instanceof TurnlogError) return error;
  const { name, $metadata } = Object(error);
  const status: number | undefined = $metadata?.httpStatusCode;
  const server = endpoint ?? "S3";
  const said = clip([status, name, messageOf(error)].filter(Boolean).join(" ").replace(/\s+/g, " "), 200);
  const fail = (code: TurnlogError["code"], message: string) =>
    new TurnlogError(code, message, { cause: error });
  const keys = "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE";
  const again = "Try again later: it goes on from where it stopped.";
  if (name === "CredentialsProviderError")
    return fail("bad_config", `No credentials were found for ${url}. Set ${keys}.`);
  if (name === "NoSuchBucket")
    return fail("not_found", `${server} has no bucket for ${url}. Create it, or check its name.`);
  if (status === 401 || status === 403)
    return fail("bad_config", `${server} refused the credentials for ${url} (${said}). Check ${keys}.`);
  if (status === 507 || /StorageFull|QuotaExceeded/.test(name))
    return fail(
      "disk_full",
      `${url} has no room (${said}). What was pushed before is intact. Free some space.`,
    );
  if (name === "TimeoutError" && !Object(error).code)
    return fail("io", `${server} did not answer for ${timeoutSeconds} s. ${again}`);
  if (status !== undefined && (status >= 500 || status === 429))
    return fail("io", `${server} is not available (${said}). ${again}`);
  return fail(
    "io",
    `${url} could not be reached at ${server} (${said}). Check the network and "remote.endpoint".`,
  );
}

/** The SDK's time limit ends with the headers, so a body that stalls needs one of its own. */
async function readBody(body: Readable, where: string, limit: number, timeoutMs: number): Promise<Buffer> {
  const stalled = Object.assign(new Error("The answer stalled."), { name: "TimeoutError" });
  const timer = setTimeout(() => body.destroy(stalled), timeoutMs);
  const chunks: Buffer[] = [];
  let size = 0;
  try {
    for await (const chunk of body) {
      size += chunk.length;
      if (size > limit) throw overLimit(where, limit);
      chunks.push(chunk);
      timer.refresh();
    }
    return Buffer.concat(chunks);
  } finally {
    clearTimeout(timer);
  }
}

export function openBucket(bucket: Bucket, env: Env): ObjectStore {
  const { Bucket, prefix } = parseUrl(bucket.url);
  const client = withoutNodeWarning(() => connect(bucket, env));
  const timeoutMs = bucket.timeoutSeconds * 1000;
  const explaining = <T>(work: () => Promise<T>) =>
    work().catch((error) => Promise.reject(explain(error, bucket)));
  const at = (key: string) => ({ Bucket, Key: prefix + key });
  return {
    get: (key, limit) =>
      explaining(async () => {
        try {
          const { Body } = await client.send(new GetObjectCommand(at(key)));
          return await readBody(Body as Readable, `${bucket.url}/${key}`, limit, timeoutMs);
        } catch (error) {
          if (Object(error).name === "NoSuchKey") return undefined;
          throw error;
        }
      }),
    put: (key, Body) =>
      explaining(async () => void (await client.send(new PutObjectCommand({ ...at(key), Body })))),
    remove: (key) => explaining(async () => void (await client.send(new DeleteObjectCommand(at(key))))),
    list: (folder) =>
      explaining(async () => {
        const [Prefix, names, tokens] = [`${prefix}${folder}/`, [] as string[], new Set<string>()];
        for (let ContinuationToken: string | undefined; ; ) {
          const request = new ListObjectsV2Command({ Bucket, Prefix, Delimiter: "/", ContinuationToken });
          const {
            Contents = [],
            CommonPrefixes = [],
            NextContinuationToken: next,
          } = await client.send(request);
          for (const key of [...Contents.map(({ Key }) => Key), ...CommonPrefixes.map((each) => each.Prefix)])
            if (key && key !== Prefix) names.push(key.slice(Prefix.length).replace(/\/$/, ""));
          if (!next) return names;
          if (tokens.has(next) || names.length + tokens.size > MAX_LISTED)
            throw new TurnlogError(
              "too_large",
              `The listing of ${bucket.url} does not end. Check the server.`,
            );
          tokens.add(next);
          ContinuationToken = next;
        }
      }),
    close: () => client.destroy(),
  };
}
