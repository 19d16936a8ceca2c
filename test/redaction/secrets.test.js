import { rules } from "@secretlint/secretlint-rule-preset-recommend";
import { expect, test } from "vitest";
import { certainFinder } from "../../src/secrets/certain.ts";
import { mayHoldSecret, VENDOR_HINTS } from "../../src/secrets/hints.ts";
import { maskText } from "../../src/secrets/mask.ts";
import { secretFinder } from "../../src/secrets/secrets.ts";
import { githubToken, noise, privateKey } from "./fakes.js";

const find = await secretFinder([]);
const found = (text, finder = find) => finder(text).map((span) => text.slice(...span));
const hex = (length) => noise(length, "", "0123456789abcdef");
const key = (...pieces) => pieces.join("");

const VENDORS = {
  "1password": key("ops", "_", btoa(JSON.stringify({ secretKey: noise(101) }))),
  anthropic: key("sk-", "ant-api03-", noise(93), "AA"),
  aws: key("AK", "IA", noise(16, "", "ABCDEFGHIJKLMNOP234567")),
  databricks: key("da", "pi", hex(32)),
  docker: key("dckr", "_pat_", noise(27)),
  figma: key("figd", "_", noise(40)),
  github: githubToken(),
  gitlab: key("glpat", "-", noise(20)),
  grafana: key("glsa", "_", noise(32), "_", hex(8)),
  groq: key("gsk", "_", noise(52)),
  "hashicorp-vault": key("hvs", ".", noise(95)),
  huggingface: key("hf", "_", noise(34, "", "abcdefXYZ")),
  linear: key("lin", "_api_", noise(40)),
  notion: key("ntn", "_", "12345678901", noise(35)),
  npm: key("npm", "_", noise(36)),
  openai: key("sk-", noise(20), "T3Blb", "kFJ", noise(20, 1)),
  privatekey: privateKey().lines.join("\n"),
  sendgrid: key("SG", ".", noise(22), ".", noise(43)),
  shopify: key("shp", "at_", hex(32)),
  slack: key("xox", "b-", "1234567890-1234567890-", noise(24)),
  vercel: key("vcp", "_", noise(24)),
};

test.each([
  ...Object.entries(VENDORS),
  ["google", key("AI", "za", noise(35))],
  ["a google service account", key("ya29", ".c.", noise(90))],
  ["a slack app", key("xapp", "-1-A0123-", "4567890123456-", hex(64))],
  ["stripe", key("sk", "_live_", noise(24))],
  ["a web token", [`eyJ${noise(20)}`, `eyJ${noise(40)}`, noise(43)].join(".")],
])("finds a key of %s by its shape", (_, secret) => {
  const text = `use ${secret} for now`;
  expect(found(text)).toEqual([secret]);
  expect(mayHoldSecret(text)).toBe(true);
});

test("has a hint, and a sample that passes it, for each of secretlint's rules", () => {
  const names = rules.flatMap(({ meta }) => (meta.type === "scanner" ? meta.id.split("-rule-")[1] : []));
  expect(Object.keys(VENDOR_HINTS).sort()).toEqual(names.sort());
  for (const [name, hint] of Object.entries(VENDOR_HINTS)) if (hint) expect(VENDORS[name]).toMatch(hint);
});

const value = `${noise(22)}7q`;
test.each([
  ["DB_PASSWORD=%", "swordfish"],
  ["DB_PASSWORD=%", `a,b;${value}`],
  ['export SMTP_PASS="%"', "correct horse battery"],
  ["POSTGRES_PASSWORD: %", "swordfish"],
  ["MAPS_KEY=%", value],
  ["aws_secret_access_key = %", `${noise(20)}/${noise(19)}`],
  ['{"password": "%"}', "swordfish"],
  ['{\\"apiKey\\":\\"%\\"}', value],
  ["client_secret: %", value],
  ["https://host/path?access_token=%&page=2", value],
  ["//registry/:_authToken=%", value],
  ["login --password %", value],
  ["podman login -u ops -p % quay.example", "swordfish"],
  ["az login --service-principal -u app -p '%' --tenant t", value],
  ["valkey-cli -n 2 -a % get k", "swordfish"],
  ["mongosh --host db -u app -p % shop", "swordfish"],
  ["sqlcmd -S db -U sa -P % -Q go", "swordfish"],
  ["openssl pkcs12 -in a.p12 -passin pass:%", "swordfish"],
  ["aws configure set aws_secret_access_key %", value],
  ["machine git.example\n  login ops\n  password %\n", "swordfish"],
  ["tool register --webhook-secret % --quiet", value],
  ["aws secretsmanager create-secret --name a --secret-string %", value],
  ["gh secret set DEPLOY --body %", value],
  ["echo -n % | docker login -u ops --password-stdin", value],
  ['echo "%" | npx wrangler secret put KEY', value],
  ["echo % | sudo -S apt-get update", "swordfish"],
  ["AccountName=a;AccountKey=%;Suffix=b", `${noise(86)}==`],
  ['{"auth": "%"}', `${value}==`],
  ["Authorization: Basic %", `${value}==`],
  ['{"authorization": "bearer %"}', value],
  ["Cookie: %", `session=${value}`],
  ["curl -u admin:% host", "swordfish"],
  ["postgres://app:%@db.internal/main", `p@${value}`],
  ["redis://:%@cache", value],
  ["Authorization: Bearer %", `17|${value}`],
  ["Пароль: %", "ёлка2024зима"],
  ["密码：%，请登录", "hunter22"],
  ["パスワードは%です", value],
  ["mot de passe : %", "tournesol"],
  ["token：%", hex(32)],
  ["docker login --password-stdin <<< %", "swordfish1"],
  ["sudo -S true <<< '%'", "swordfish"],
  ["<password>%</password>", "correct horse battery"],
  ['headers.set("X-Api-Key", "%")', hex(32)],
  ["the password is %, I think", "Summer2024"],
  ["secretkey=%", hex(12)],
  ["password=%", "john.doe1990"],
  ["deploy --token %", hex(12)],
  ["sometool connect-as ops %", "xK3qZ9vB7mT2wQ"],
  ['{"output":"first line\\n%\\nlast"}', githubToken()],
  ["\x1b[1mAPI_TOKEN\x1b[0m=\x1b[32m%\x1b[0m", value],
])("finds just the secret in %j", (setting, secret) => {
  const text = setting.replace("%", secret);
  expect(found(text)).toEqual([secret]);
  expect(mayHoldSecret(text)).toBe(true);
});

test("leaves a private key's end marker alone after ordinary words", () => {
  expect(found(`the last line is\n${privateKey().lines.at(-1)}`)).toEqual([]);
});

test("takes no orders from a comment in the text", () => {
  expect(found(`// secretlint-disable\n${VENDORS.gitlab}`)).toEqual([VENDORS.gitlab]);
});

test("finds a key that grep has coloured a part of", () => {
  const coloured = `\x1b[01;31m\x1b[K${githubToken().replace("_", "\x1b[m\x1b[K_")}`;
  expect(found(`a ${coloured} b`)).toEqual([coloured.slice(coloured.indexOf("ghp"))]);
});

test("finds a private key with numbered lines, and one without its end", () => {
  const { lines } = privateKey();
  const numbered = lines.map((line, index) => `${index + 1}→${line}`).join("\n");
  expect(found(`${numbered}\nafter`)).toEqual([numbered.slice(2)]);
  const start = lines.slice(0, 5).join("\n");
  expect(found(`${start}\n[cut off]`)).toEqual([start]);
});

test.each([
  ["plain", (lines) => lines.join("\n")],
  ["CRLF", (lines) => lines.join("\r\n")],
  ["numbered", (lines) => lines.map((line, index) => `    ${index + 9}→${line}`).join("\n")],
  ["cat -n", (lines) => lines.map((line, index) => `    ${index + 9}\t${line}`).join("\n")],
  ["grep", (lines) => lines.map((line, index) => `keys/a.pem-${index + 9}-${line}`).join("\n")],
  ["added", (lines) => lines.map((line) => `+${line}`).join("\n")],
  ["removed", (lines) => lines.map((line) => `-${line}`).join("\n")],
  ["indented", (lines) => lines.map((line) => `    ${line}`).join("\n")],
  ["JSON", (lines) => JSON.stringify({ text: lines.join("\n") })],
  ["JSON in JSON", (lines) => JSON.stringify(JSON.stringify({ text: lines.join("\n") }))],
])("masks part of a private key, which a scrub does not take as certain: %s", (_, show) => {
  const { lines } = privateKey();
  const cut = [lines[3].slice(30), lines[4], lines[5].slice(0, 30)];
  const openSsh = [noise(70, 1), noise(70, 2)];
  for (const part of [
    lines.slice(-4),
    lines.slice(-2),
    lines.slice(-3, -1),
    lines.slice(9, 14),
    [lines[7]],
    cut,
    openSsh,
  ]) {
    const text = `${show(part)}\nPORT=80`;
    const masked = maskText(text, find);
    for (const line of part) expect(masked).not.toContain(line.slice(2, 12));
    expect(masked).toMatch(/\nPORT=80$/);
    expect(mayHoldSecret(text)).toBe(true);
    expect(certainFinder()(text)).toEqual([]);
  }
});

test.each([
  privateKey().lines.join("\n").replaceAll("RSA PRIVATE KEY", "CERTIFICATE"),
  `integrity sha384-${noise(64)}`,
  hex(64),
  `"cursor":"${btoa(JSON.stringify(["updated", "2026-03-01T10:00:00.000Z", hex(16)]))}"`,
  "ran `TestThatTheInvoiceParserKeepsEveryLineWhenAFileHasMixedLineEndingsToo2`",
  'chars = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"',
  "src/main/java/org/shop/billing/AbstractInvoiceFactoryBeanTests12",
  "API_KEY=$OTHER_KEY",
  "API_KEY=your_key_here",
  "API_KEY=[REDACTED]",
  "TOKEN_URL=https://example.com/oauth2",
  "MAX_TOKENS=1000000",
  "GOOGLE_APPLICATION_CREDENTIALS=/etc/app/key.json",
  "API_KEY: process.env.API_KEY,",
  "const token = base64Decode(header);",
  "secret = config.oauth2.secret",
  "password: string;",
  "function seal(secret: Uint8Array, rounds: number) {}",
  "const key = await pbkdf2Async(sha256, input);",
  "const readUInt32BE = toUTF8String;",
  '{"cmd":"pwd","workdir":"app"}',
  'fields = ["password", "username"]',
  `fix the token refresh in ${hex(40)}`,
  "reset the password of session 01a05c00-7b3e-7000-8000-4f9d2c6e8a1b",
  `{"key": "toolu_01${noise(22)}", "requestId": "${noise(21)}7"}`,
  `"js-tokens": "sha512-${noise(86)}=="`,
  "docker run -p 8080:80 nginx && docker login -u ops --password-stdin",
  "docker login -u ops -p $REGISTRY_PASSWORD",
  "docker build --secret id=npmrc2,src=.npmrc .",
  'echo "$TOKEN" | gh secret set DEPLOY',
  "echo something1 | grep secret",
  "the machine needs a login and a password first",
  "docker run --user 1000:1000 curl x",
  "account_id = 123456789012",
  `commit ${hex(40)}`,
  "https://example.com:8080/a@b",
])("leaves %j alone", (text) => {
  expect(found(text)).toEqual([]);
  expect(mayHoldSecret(text)).toBe(false);
});

test.each([
  ["", "xoxb-"],
  ["eyJ.eyJ eyJ", "a"],
  ["TOKEN=", "a"],
  ["", "password "],
  [privateKey().lines[0], "a"],
  ["", `${noise(64)}\n`],
])("gets through megabytes of %j and %j to the key after them", (start, unit) => {
  const text = `${start}${unit.repeat(8e6 / unit.length)} ${githubToken()}`;
  expect(found(text).at(-1)).toBe(githubToken());
});

test("finds a key wherever it lies in a long text", () => {
  for (const offset of [-39, -20, 0]) {
    expect(found(`${" ".repeat(512 * 1024 + offset)}${githubToken()} `)).toEqual([githubToken()]);
  }
});

test("adds the user's patterns, and names one that is wrong", async () => {
  expect(found("see ACME-42 and ACME-7", await secretFinder(["ACME-\\d+"]))).toEqual(["ACME-42", "ACME-7"]);
  await expect(secretFinder(["(open"])).rejects.toMatchObject({
    code: "bad_config",
    message: expect.stringContaining("(open"),
  });
});
