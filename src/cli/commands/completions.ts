/** Completion scripts, made from the table of flags. Only text from that table goes into them. */
import { COMMANDS, OPTIONS, type OptionName, optionFor, startsWithSession } from "../flags/table.js";
import type { Run } from "../invocation.js";

interface Flag {
  name: string;
  about: string;
  short?: string;
  /** What may follow it: one of these words, a path, or a session. */
  next?: readonly string[] | "path" | "session";
}

function nextFor(value: string | undefined, choices: readonly string[]): Flag["next"] {
  if (choices.length > 0) return [...new Set(choices)];
  return /PATH|DIR|OLD/.test(value ?? "") ? "path" : startsWithSession(value) ? "session" : undefined;
}

function allFlags(): Flag[] {
  const commands = [...new Set(COMMANDS.map(({ flag }) => flag))]
    .filter((flag) => !(flag in OPTIONS))
    .map((name) => {
      const sharing = COMMANDS.filter(({ flag }) => flag === name);
      const words = sharing.flatMap(({ verb, operandChoices = [] }) => verb ?? operandChoices);
      return {
        name,
        about: sharing.length > 1 ? words.join(", ") : (sharing[0]?.about ?? ""),
        next: nextFor(sharing[0]?.operand, words),
      };
    });
  const options = (Object.keys(OPTIONS) as OptionName[]).flatMap((name) => {
    const { about, short, value, aliases = [] } = optionFor(undefined, name);
    const next = nextFor(
      value,
      COMMANDS.flatMap((command) => optionFor(command, name).choices ?? []),
    );
    return [{ name, about, short, next }, ...aliases.map((alias) => ({ name: alias, about, next }))];
  });
  return [...commands, ...options];
}

const quoted = (text: string) => `'${text.replaceAll("'", "'\\''")}'`;
const SESSIONS = "turnlog --completions sessions 2>/dev/null";

function cases(flags: Flag[], action: (next: NonNullable<Flag["next"]>) => string): string {
  return flags
    .flatMap(({ name, next }) => (next ? [`    --${name}) ${action(next)}; return ;;`] : []))
    .join("\n");
}

/** Session names are anyone's text, so they are read line by line and quoted, never expanded. */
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

export const run: Run = async ({ operand: shell, out, store }) => {
  if (shell === "sessions") {
    const { sessions } = await (await store()).list({ allProjects: true, limit: 500 });
    const names = sessions.map(({ id, name }) => name ?? id);
    return out.result({ names }, names.join("\n"));
  }
  const script = (shell === "bash" ? bash : shell === "zsh" ? zsh : fish)(allFlags());
  out.writeExact(`${out.json ? JSON.stringify({ shell, script }) : script}\n`);
};
