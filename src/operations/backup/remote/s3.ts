/** A remote that is a bucket of S3, or of any server that speaks its protocol. The SDK signs and retries. */
import { hash } from "node:crypto";
import type { Readable } from "node:stream";
import { loadConfig, NODE_REGION_CONFIG_FILE_OPTIONS, NODE_REGION_CONFIG_OPTIONS } from "#aws-config";
import {
  DeleteObjectCommand,
  GetObjectCommand,
  ListObjectsV2Command,
  ListObjectVersionsCommand,
  PutObjectCommand,
  S3Client,
} from "#s3";
import type { Env } from "../../../config/settings.js";
import { messageOf, TurnlogError } from "../../../model/errors.js";
import { clip } from "../../../model/text.js";
import { type ObjectStore, overLimit } from "./objects.js";

const ATTEMPTS = 3;
const MAX_PAGES = 10_000;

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
  const profile = env.AWS_PROFILE || undefined;
  const profileRegion = loadConfig(
    // AWS redirects to a bucket's own region, and most other servers accept any region.
    { ...NODE_REGION_CONFIG_OPTIONS, default: "us-east-1" },
    { ...NODE_REGION_CONFIG_FILE_OPTIONS, profile },
  );
  return new S3Client({
    endpoint,
    // The SDK would prefer a named profile's keys to those in the environment, unlike the AWS CLI.
    profile: accessKeyId ? undefined : profile,
    forcePathStyle: endpoint !== undefined,
    region: env.AWS_REGION || env.AWS_DEFAULT_REGION || profileRegion,
    followRegionRedirects: endpoint === undefined,
    // Without keys in the environment, the SDK uses its standard credential chain.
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

/** Suppresses the SDK's warning on Node 20 that future SDK versions need Node 22. Users cannot act on it. */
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

function translateError(error: unknown, { url, endpoint, timeoutSeconds }: Bucket): TurnlogError {
  if (error instanceof TurnlogError) return error;
  const { name, $metadata } = Object(error);
  const status: number | undefined = $metadata?.httpStatusCode;
  const server = endpoint ?? "S3";
  const reply = clip([status, name, messageOf(error)].filter(Boolean).join(" ").replace(/\s+/g, " "), 200);
  const fail = (code: TurnlogError["code"], message: string) =>
    new TurnlogError(code, message, { cause: error });
  const keys = "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE";
  const again = "Try again later: it goes on from where it stopped.";
  if (name === "CredentialsProviderError")
    return fail("bad_config", `No credentials were found for ${url}. Set ${keys}.`);
  if (name === "NoSuchBucket")
    return fail("not_found", `${server} has no bucket for ${url}. Create it, or check its name.`);
  if (name === "RequestTimeTooSkewed")
    return fail("bad_config", `${server} refused the request (${reply}). Set this machine's clock.`);
  if (/AuthorizationHeaderMalformed|PermanentRedirect|Region|LocationConstraint/.test(name))
    return fail(
      "bad_config",
      `${server} wants another region for ${url} (${reply}). Set AWS_REGION to the bucket's.`,
    );
  if (name === "AccessDenied")
    return fail(
      "bad_config",
      `${server} refused access to ${url} (${reply}). Check the bucket's policy and retention rules, and ${keys}.`,
    );
  if (status === 401 || status === 403)
    return fail("bad_config", `${server} refused the credentials for ${url} (${reply}). Check ${keys}.`);
  if (status === 507 || /StorageFull|QuotaExceeded|cap_exceeded/.test(name))
    return fail(
      "disk_full",
      `${url} has no room (${reply}). What was pushed before is intact. Free some space.`,
    );
  if (name === "TimeoutError" && !Object(error).code)
    return fail("io", `${server} did not answer for ${timeoutSeconds} s. ${again}`);
  if (status !== undefined && ((status >= 500 && status !== 501) || status === 429 || status === 408))
    return fail("io", `${server} is not available (${reply}). ${again}`);
  if (status !== undefined && status >= 300)
    return fail(
      "bad_config",
      `${server} refused a request for ${url} (${reply}). Check the bucket's settings.`,
    );
  return fail(
    "io",
    `${url} could not be reached at ${server} (${reply}). Check the network and "remote.endpoint".`,
  );
}

/** Reads a response body, with its own timeout, because the SDK's timeout ends when the headers arrive. */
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

/** Reads every page of a listing. `read` takes a page's position, and returns the next page's position. */
async function listPages<Position>(url: string, read: (at?: Position) => Promise<Position | undefined>) {
  const seen = new Set<string>();
  for (let next = await read(); next; next = await read(next)) {
    if (seen.has(JSON.stringify(next)) || seen.size > MAX_PAGES)
      throw new TurnlogError("too_large", `The listing of ${url} does not end. Check the server.`);
    seen.add(JSON.stringify(next));
  }
}

export function openBucket(bucket: Bucket, env: Env): ObjectStore {
  const { Bucket, prefix } = parseUrl(bucket.url);
  const client = withoutNodeWarning(() => connect(bucket, env));
  const at = (key: string) => ({ Bucket, Key: prefix + key });
  let keepsVersions = false;
  const noteVersion = ({ VersionId, DeleteMarker }: { VersionId?: string; DeleteMarker?: boolean }) => {
    keepsVersions ||= DeleteMarker === true || (VersionId ?? "null") !== "null";
  };

  /** Retries a connection that breaks during the body, since the SDK retries only until headers arrive. */
  async function get(key: string, limit: number, attempt = 1): Promise<Buffer | undefined> {
    const answer = await client.send(new GetObjectCommand(at(key))).catch((error) => {
      if (error.name !== "NoSuchKey") throw error;
    });
    if (!answer) return undefined;
    noteVersion(answer);
    const where = `${bucket.url}/${key}`;
    try {
      return await readBody(answer.Body as Readable, where, limit, bucket.timeoutSeconds * 1000);
    } catch (error) {
      if (error instanceof TurnlogError || attempt === ATTEMPTS) throw error;
      return get(key, limit, attempt + 1);
    }
  }

  async function put(key: string, Body: Uint8Array): Promise<void> {
    // A bucket with Object Lock refuses an object without a checksum, and every server supports MD5.
    const ContentMD5 = hash("md5", Body, "base64");
    noteVersion(await client.send(new PutObjectCommand({ ...at(key), Body, ContentMD5 })));
  }

  async function remove(key: string): Promise<void> {
    noteVersion(await client.send(new DeleteObjectCommand(at(key))));
  }

  async function list(folder: string): Promise<Map<string, number>> {
    const Prefix = `${prefix}${folder}/`;
    const sizes = new Map<string, number>();
    const add = (key = Prefix, size = Number.NaN) =>
      key !== Prefix && sizes.set(key.slice(Prefix.length).replace(/\/$/, ""), size);
    await listPages<string>(bucket.url, async (ContinuationToken) => {
      const page = await client.send(
        new ListObjectsV2Command({ Bucket, Prefix, Delimiter: "/", ContinuationToken }),
      );
      for (const { Key, Size } of page.Contents ?? []) add(Key, Size);
      for (const inner of page.CommonPrefixes ?? []) add(inner.Prefix);
      return page.NextContinuationToken;
    });
    return sizes;
  }

  async function removeOldVersions(folders: string[]): Promise<boolean> {
    const versions: { Key?: string; VersionId?: string; IsLatest?: boolean }[] = [];
    const markers: typeof versions = [];
    await listPages<{ KeyMarker?: string; VersionIdMarker?: string }>(bucket.url, async (position) => {
      const page = await client.send(new ListObjectVersionsCommand({ Bucket, Prefix: prefix, ...position }));
      versions.push(...(page.Versions ?? []));
      markers.push(...(page.DeleteMarkers ?? []));
      return page.IsTruncated
        ? { KeyMarker: page.NextKeyMarker, VersionIdMarker: page.NextVersionIdMarker }
        : undefined;
    });
    // Delete markers are removed last, or the version beneath a marker would reappear.
    for (const { Key, VersionId } of [...versions.filter(({ IsLatest }) => !IsLatest), ...markers]) {
      if (folders.some((folder) => Key?.startsWith(`${prefix}${folder}/`)))
        await client.send(new DeleteObjectCommand({ Bucket, Key, VersionId }));
    }
    return versions.length > 0;
  }

  const translated = <T>(work: Promise<T>) =>
    work.catch((error) => Promise.reject(translateError(error, bucket)));
  return {
    get: (key, limit) => translated(get(key, limit)),
    put: (key, bytes) => translated(put(key, bytes)),
    remove: (key) => translated(remove(key)),
    list: (folder) => translated(list(folder)),
    keepsVersions: () => keepsVersions,
    removeOldVersions: (folders) => translated(removeOldVersions(folders)),
    close: () => client.destroy(),
  };
}
