/** Matches the user's own patterns. A project's config may set them, so they use RE2, which cannot hang. */
import { RE2JS } from "re2js";
import { messageOf, TurnlogError } from "../model/errors.js";
import type { SecretFinder, Span } from "../model/text.js";

export function patternFinder(patterns: string[]): SecretFinder {
  const compiled = patterns.map((pattern) => {
    try {
      return RE2JS.compile(pattern, RE2JS.MULTILINE);
    } catch (cause) {
      const message = `"${pattern}" in redact.patterns is not an RE2 pattern (${messageOf(cause)}). Fix or remove it.`;
      throw new TurnlogError("bad_config", message, { cause });
    }
  });
  return (text) => {
    const spans: Span[] = [];
    for (const matcher of compiled.map((pattern) => pattern.matcher(text))) {
      while (matcher.find())
        if (matcher.end() > matcher.start()) spans.push([matcher.start(), matcher.end()]);
    }
    return spans;
  };
}
