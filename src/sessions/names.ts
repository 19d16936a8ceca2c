import { TurnlogError } from "../model/errors.js";
import { MAX_NAME_CHARS } from "../model/limits.js";
import { clip } from "../model/text.js";

function flaw(name: string): string | undefined {
  if (name.trim() === "") return "it is empty";
  if ([...name].length > MAX_NAME_CHARS) return `it is longer than ${MAX_NAME_CHARS} characters`;
  if (/[/\\]/.test(name) || name === "." || name === "..") return "it looks like a path";
  if (/[\p{Cc}\p{Cs}\p{Zl}\p{Zp}\p{Bidi_Control}]/u.test(name)) return "it holds a control character";
  if (name !== name.trim()) return "it starts or ends with a space";
  return name.startsWith("-") ? "it looks like a flag" : undefined;
}

/** Validates a name, and returns it in Unicode NFC so that both encodings of an accent compare equal. */
export function checkName(name: string, of = "session"): string {
  const reason = typeof name === "string" ? flaw(name) : "it is not a string";
  if (!reason) return name.normalize("NFC");
  const advice = "Choose another, such as fix-login. Any script will do.";
  throw new TurnlogError("bad_name", `"${clip(String(name), 60)}" cannot name a ${of}: ${reason}. ${advice}`);
}

/** Turns a name into a file name that is valid everywhere, or undefined if no usable one results. */
export function asFileName(name: string): string | undefined {
  const safe = name.replace(/[<>:"/\\|?*\p{Cc}]/gu, "_").replace(/^\.|[. ]$/g, "_");
  const reserved = /^(con|prn|aux|nul|conin\$|conout\$|(com|lpt)[\d¹²³]) *(\.|$)/i.test(safe);
  return /[^_]/.test(safe) && !reserved && Buffer.byteLength(safe) <= 200 ? safe : undefined;
}
