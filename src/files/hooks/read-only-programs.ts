/**
 * The programs that write no file, and the arguments with which that holds. Anything else counts as a write.
 * Long options must be spelled in full, since an abbreviation could stand for one that writes.
 */

/** An argument with its quotes removed. The shell replaces a glob with any number of file names. */
export interface Argument {
  value: string;
  isGlob: boolean;
}

type Rule = (args: Argument[]) => boolean;

const namesIn = (list: string) => new Set(list.trim().split(/\s+/));
const isOption = ({ value }: Argument) => value.startsWith("-");
/** A glob such as `*` can match a file that is named `--output=x`, and so become an option. */
const mayBecomeOption = ({ value, isGlob }: Argument) => isGlob && !/^[\w./~]/.test(value);

/** Allows any operands, the short options that match `short`, and the long options named in `long`. */
function withOptions(short: RegExp, long = ""): Rule {
  const names = namesIn(long);
  const isAllowed = ({ value }: Argument) =>
    value.startsWith("--")
      ? value === "--" || names.has(value.slice(2).replace(/=.*/s, ""))
      : short.test(value);
  return (args) => args.every((arg) => !mayBecomeOption(arg) && (!isOption(arg) || isAllowed(arg)));
}

/** Allows only these exact words. */
function withWords(list: string): Rule {
  const words = namesIn(list);
  return (args) => args.every(({ value }) => words.has(value));
}

/** No option of these programs writes a file or runs another program. */
const ALWAYS_READING = namesIn(`
  basename cat cd cmp comm cut df diff dirname du echo false head id jq ls md5sum nl od ps pwd readlink
  realpath sha256sum sleep stat tail tr true uname wc which whoami`);

const SEARCH_OPTIONS = `
  after-context before-context color context count files-with-matches files-without-match fixed-strings
  ignore-case invert-match line-number max-count no-filename only-matching quiet regexp text with-filename
  word-regexp`;

const grepOptions = withOptions(
  /^-[\dABCEFGHILPRabcefhilmnoqrsvwxz]*$/,
  `${SEARCH_OPTIONS} exclude exclude-dir extended-regexp include perl-regexp recursive`,
);
/**
 * Options are checked because some agents replace `grep` with ugrep, which has options that write files.
 * `--include=*.ts` is allowed although it is a glob, since whatever it expands to is still that option.
 */
const grep: Rule = (args) =>
  grepOptions(args.filter(({ value }) => !/^--(?:include|exclude|exclude-dir)=/.test(value)));

const FIND_TESTS = namesIn(`
  -H -L -P -a -and -depth -empty -executable -false -iname -ipath -iregex -ls -maxdepth -mindepth -mmin -mtime
  -name -newer -newermt -not -o -or -path -perm -print -print0 -printf -prune -quit -regex -size -true -type`);
const find: Rule = (args) =>
  args.every(
    (arg) =>
      !mayBecomeOption(arg) && (!isOption(arg) || FIND_TESTS.has(arg.value) || /^-\d+$/.test(arg.value)),
  );

/** A line number, `$`, or a `/pattern/`. Brackets are refused: a slash in them would not end the pattern. */
const SED_ADDRESS = String.raw`(?:\d+|\$|/(?:[^/\\[\n]|\\[^\n])*/)`;
const SED_PRINT = String.raw`(?:${SED_ADDRESS}(?:,(?:${SED_ADDRESS}|\+\d+))?)?[pqd=]`;
const SED_SCRIPT = new RegExp(`^${SED_PRINT}(?:; *${SED_PRINT})*;?$`);

/** Allows only scripts that select lines, as in `sed -n '10,20p' FILE`. Other scripts can write or execute. */
const sed: Rule = (args) => {
  const script = args.find((arg) => !isOption(arg));
  return withOptions(/^-[nEr]+$/)(args) && script?.isGlob === false && SED_SCRIPT.test(script.value);
};

/** A second operand of `uniq` is its output file, so none is allowed. */
const uniq: Rule = (args) => args.every(({ value }) => /^-[cdiu]+$/.test(value));

/** The shell's own `printf` assigns variables with `-v` and `%n`, and zsh evaluates the argument of `%d`. */
const printf: Rule = ([format]) => format?.isGlob === false && !/^-|%(?!s)|\\[^nt]/.test(format.value);

const gitQuery = withOptions(
  /^-[\dABCEFGHILMPRSUabcefhilmnopqrstuvwz]*$|^-[LU][\d,+]+$|^-u(?:no|all)$/,
  `${SEARCH_OPTIONS} abbrev abbrev-commit abbrev-ref after all always author before branch cached check date
  decorate deleted diff-filter exclude-standard exit-code first-parent follow format git-common-dir git-dir
  graph grep ignore-all-space ignored is-ancestor is-inside-work-tree left-right merges modified name-only
  name-status no-color no-ext-diff no-merges no-patch numstat oneline others patch porcelain pretty reverse
  short shortstat show-toplevel since stage staged stat summary tags unified until untracked-files verify
  word-diff`,
);
const GIT_QUERIES = namesIn(`
  blame cat-file check-ignore describe diff grep log ls-files ls-tree merge-base rev-list rev-parse shortlog
  show show-ref status`);
const onlyList: Rule = (args) => args.length === 1 && args[0]?.value === "list";
const GIT_LISTINGS = new Map<string, Rule>([
  ["branch", withWords("-a -r -v -vv --all --list --show-current")],
  ["remote", withWords("-v")],
  ["stash", onlyList],
  ["worktree", onlyList],
]);

const git: Rule = ([first, ...rest]) => {
  if (!first || first.isGlob) return false;
  if (first.value === "--no-pager") return git(rest);
  if (first.value === "-C") return rest[0]?.isGlob === false && git(rest.slice(1));
  return GIT_QUERIES.has(first.value) ? gitQuery(rest) : (GIT_LISTINGS.get(first.value)?.(rest) ?? false);
};

const RULES = new Map<string, Rule>([
  ["egrep", grep],
  ["file", withOptions(/^-[bi]+$/)],
  ["find", find],
  ["git", git],
  ["grep", grep],
  ["printf", printf],
  [
    "rg",
    withOptions(
      /^-[\dABCFHILMNPSTUacefgilmnoqstuvwx]*$/,
      `${SEARCH_OPTIONS} files glob heading hidden iglob json max-columns max-depth multiline no-heading
      no-ignore no-messages pcre2 smart-case sort type type-not`,
    ),
  ],
  ["sed", sed],
  ["sort", withOptions(/^-[Vbfhnru]*(?:k[\d,.nr]*|t.?)?$/)],
  // `test -v 'a[$(command)]'` runs the command.
  ["test", withOptions(/^-[Ldefnrswxz]$/)],
  ["tree", withOptions(/^-[\dFILadf]+$/, "dirsfirst gitignore noreport")],
  ["uniq", uniq],
]);

export const programOnlyReads = (program: string, args: Argument[]): boolean =>
  ALWAYS_READING.has(program) || (RULES.get(program)?.(args) ?? false);

/** A longer command is nearly always a script or a file's content. */
const MAX_COMMAND_CHARS = 4000;

/**
 * Whether a command is worth parsing. This rough check spares most writing commands the time that the parser
 * takes to load. It may turn down a command that only reads, and its approval proves nothing.
 */
export function mayOnlyRead(command: string): boolean {
  if (command.length > MAX_COMMAND_CHARS) return false;
  const bare = command.replace(/\\.|'[^']*'|"(?:[^"\\]|\\.)*"|2>&1|> ?\/dev\/null/g, "_");
  if (/[>`]|<<|\$\(/.test(bare)) return false;
  return bare.split(/[;&|\n]/).every((part) => {
    const [program = "", next = ""] = part.trim().split(/\s+/);
    if (program === "git") return next.startsWith("-") || GIT_QUERIES.has(next) || GIT_LISTINGS.has(next);
    return program === "" || program.startsWith("#") || ALWAYS_READING.has(program) || RULES.has(program);
  });
}
