/** Generates shell completion scripts from the commands' flags. The scripts contain no session text. */

import type { NamedCommand, OptionFlag } from "../command.js";
import { COMMON_FLAGS, defineCommand, flagsIn, flagsOf, startsWithSession } from "../command.js";

interface Flag {
  name: string;
  about: string;
  short?: string;
  /** The value that may follow the flag: one of a list of words, a path, or a session. */
  next?: readonly string[] | "path" | "session";
}

function nextFor(value: string | undefined, choices: readonly string[]): Flag["next"] {
  if (choices.length > 0) return [...new Set(choices)];
  return /PATH|DIR|OLD/.test(value ?? "") ? "path" : startsWithSession(value) ? "session" : undefined;
}

function allFlags(commands: NamedCommand[]): Flag[] {
  const options = [...flagsIn(COMMON_FLAGS), ...commands.flatMap(flagsOf)];
  const flags = new Map<string, Flag>();
  for (const spelling of options.flatMap(({ names }) => names.filter((name) => name.startsWith("--")))) {
    const uses = options.filter(({ names }) => names.includes(spelling));
    const [{ about, value, names }] = uses as [OptionFlag];
    const choices = uses.flatMap((use) => (use.value && (use.rules.offers ?? use.rules.choices)) || []);
    const short = names.indexOf(spelling) === 1 ? /^-(\w)$/.exec(names[0] ?? "")?.[1] : undefined;
    flags.set(spelling, { name: spelling.slice(2), about, short, next: nextFor(value, choices) });
  }
  for (const [spelling = ""] of commands.map(({ name }) => name.split(" "))) {
    const sharing = commands.filter(({ name }) => name.split(" ")[0] === spelling);
    const words = sharing.flatMap(({ name, operandChoices = [] }) => name.split(" ")[1] ?? operandChoices);
    const about = sharing.length > 1 ? words.join(", ") : (sharing[0]?.about ?? "");
    if (!flags.has(spelling))
      flags.set(spelling, { name: spelling.slice(2), about, next: nextFor(sharing[0]?.operand, words) });
  }
  return [...flags.values()];
}

const quoted = (text: string) => `'${text.replaceAll("'", "'\\''")}'`;
const SESSIONS = "turnlog --completions sessions 2>/dev/null";

function cases(flags: Flag[], action: (next: NonNullable<Flag["next"]>) => string): string {
  return flags
    .flatMap(({ name, next }) => (next ? [`    --${name}) ${action(next)}; return ;;`] : []))
    .join("\n");
}

/** Session names are untrusted, so the script reads them line by line and quotes them without expansion. */
const bash = (flags: Flag[]) => `_turnlog_sessions() {
  local name
  while IFS= read -r name; do
    if [[ $name == "$1"* ]]; then COMPREPLY+=("$(printf %q "$name")"); fi
  done < <(${SESSIONS})
}
_turnlog() {
  local word=\${COMP_WORDS[COMP_CWORD]}
  COMPREPLY=()
  [[ $word == -* ]] || case \${COMP_WORDS[COMP_CWORD-1]} in
${cases(flags, (next) =>
  next === "path"
    ? "compopt -o default"
    : next === "session"
      ? '_turnlog_sessions "$word"'
      : `COMPREPLY=($(compgen -W ${quoted(next.join(" "))} -- "$word"))`,
)}
  esac
  COMPREPLY=($(compgen -W ${quoted(flags.map(({ name }) => `--${name}`).join(" "))} -- "$word"))
}
complete -F _turnlog turnlog`;

const zsh = (flags: Flag[]) => `#compdef turnlog
_turnlog() {
  [[ $PREFIX == -* ]] || case $words[CURRENT-1] in
${cases(flags, (next) => (next === "path" ? "_files" : next === "session" ? `compadd -- \${(f)"$(${SESSIONS})"}` : `compadd -- ${next.join(" ")}`))}
  esac
  local -a flags=(
${flags.map(({ name, about }) => `    ${quoted(`--${name}:${about}`)}`).join("\n")}
  )
  _describe flag flags
}
if [[ $funcstack[1] == _turnlog ]]; then _turnlog "$@"; else compdef _turnlog turnlog; fi`;

const fish = (flags: Flag[]) =>
  [
    "complete -c turnlog -f",
    ...flags.map(({ name, about, short, next }) => {
      const value =
        next === "path"
          ? " -r -F"
          : next
            ? ` -x -a ${quoted(next === "session" ? `(${SESSIONS})` : next.join(" "))}`
            : "";
      return `complete -c turnlog -l ${name}${short ? ` -s ${short}` : ""}${value} -d ${quoted(about)}`;
    }),
  ].join("\n");

export const completions = defineCommand({
  operand: "SHELL",
  about: "print a completion script, or the session names that it offers",
  operandChoices: ["bash", "zsh", "fish", "sessions"],
  isUnattended: () => true,
  async run({ operand: shell, out, store, commands }) {
    if (shell === "sessions") {
      const { sessions } = await (await store()).list({ allProjects: true, archived: "both", limit: 500 });
      const names = sessions.map(({ id, name }) => name ?? id);
      return out.result({ names }, names.join("\n"));
    }
    const script = (shell === "bash" ? bash : shell === "zsh" ? zsh : fish)(allFlags(await commands()));
    out.writeExact(`${out.json ? JSON.stringify({ shell, script }) : script}\n`);
  },
});
