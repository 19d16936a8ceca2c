/** Finding secrets in text: secretlint's rules for vendors' keys, and a few for secrets known by their setting. */
import { rules } from "@secretlint/secretlint-rule-preset-recommend";
import { mergeSpans, type Span } from "../model/text.js";

export type SecretFinder = (text: string) => Span[];

/** Each has the secret as its last group. Every repeat is bounded, so that a scan takes linear time. */
const BY_CONTEXT = [
  // In a .env file or a shell: DB_PASSWORD=…
  /(?:SECRET|TOKEN|PASSWORD|PASSWD|CREDENTIALS?|(?:API|ACCESS|PRIVATE|SECRET)_?KEY)(?:_[A-Z0-9_]{1,32})?(?:=|: )["']?(?![$<{[(]|process\.|os\.)([^\s"'`,;\\]{6,4096})/dg,
  // In JSON, YAML or code, when it is quoted and so is no expression: "api_key": "…"
  /(?:secret|token|password|passwd|(?:api|access|private|secret)[_-]?key)\\?["']?\s{0,4}[:=]\s{0,4}\\?["'](?![$<{[])((?=[^\s"']{0,256}\d)[^\s"'\\]{8,4096})/dgi,
  /\b(?:Bearer|Authorization: (?:Basic|token)) ((?=[\w.~+/-]{0,256}\d)[\w.~+/-]{16,4096}={0,2})/dg,
  /:\/\/[^\s/:@]{0,128}:(?![$<{[])([^\s/@]{3,256})@/dg,
  /(?<![\w-])(eyJ[\w-]{8,2048}\.eyJ[\w-]{8,8192}\.[\w-]{8,2048})/dg,
  /(?<![\w-])((?:sk-(?:ant|proj|or)-|sk-(?=[A-Za-z0-9]{32})|[sr]k_live_|gh[pousr]_|github_pat_|AIza)[\w-]{20,512})/dg,
];

/** secretlint's engine is asynchronous and works on files. Its scanners need only this much of it. */
function vendorFinder(): SecretFinder {
  let spans: Span[] = [];
  const context = {
    createTranslator: () => () => ({}),
    report: (found: { range: Span }) => spans.push(found.range),
  };
  const scanners = rules
    .filter((rule) => rule.meta.type === "scanner")
    .map((rule) => rule.create(context as never, { enableIDScanRule: true }));
  return (content) => {
    spans = [];
    for (const scanner of scanners) scanner.file?.({ content, ext: "" } as never);
    return spans;
  };
}

export async function secretFinder(patterns: string[]): Promise<SecretFinder> {
  const finders: SecretFinder[] = [
    vendorFinder(),
    (text) =>
      BY_CONTEXT.flatMap((rule) => Array.from(text.matchAll(rule), (match) => match.indices?.at(-1) as Span)),
  ];
  if (patterns.length > 0) finders.push((await import("./patterns.js")).patternFinder(patterns));
  return (text) => mergeSpans(finders.flatMap((find) => find(text)));
}
