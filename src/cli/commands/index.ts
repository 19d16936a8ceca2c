/** The list of commands, in the order that help shows them. Each command's file is loaded on demand. */
import type { Command, NamedCommand } from "../command.js";

/** The commands for one task, which help shows under one title. */
export interface CommandGroup<Commands = NamedCommand[]> {
  title: string;
  /** Set if the commands are for people who build agents. */
  forBuilders?: true;
  commands: Commands;
  examples: string[];
}

const GROUPS: CommandGroup<Record<string, () => Promise<Command>>>[] = [
  {
    title: "Bring sessions in",
    commands: {
      "--sync": async () => (await import("./sync.js")).sync,
      "--import-session": async () => (await import("./import-session.js")).importSession,
    },
    examples: ["--sync", "--import-session run.traj"],
  },
  {
    title: "Find and read sessions",
    commands: {
      "--list-sessions": async () => (await import("./list-sessions.js")).listSessions,
      "--search-sessions": async () => (await import("./search-sessions.js")).searchSessions,
      "--recall": async () => (await import("./recall.js")).recall,
      "--inspect-session": async () => (await import("./inspect-session.js")).inspectSession,
      "--session-log": async () => (await import("./session-log.js")).sessionLog,
      "--session-events": async () => (await import("./session-events.js")).sessionEvents,
      "--digest": async () => (await import("./digest.js")).digest,
      "--usage": async () => (await import("./usage.js")).usage,
      "--limits": async () => (await import("./limits.js")).limits,
      "--read-artifact": async () => (await import("./read-artifact.js")).readArtifact,
      "--grep-artifact": async () => (await import("./grep-artifact.js")).grepArtifact,
    },
    examples: [
      "--search-sessions 'auth OR jwt'",
      "--search-sessions 'why did the deploy hang?' --since 2w",
      "--inspect-session --follow",
    ],
  },
  {
    title: "Go on with a session",
    commands: {
      "--resume": async () => (await import("./resume.js")).resume,
      "--handoff": async () => (await import("./handoff.js")).handoff,
    },
    examples: ["--resume mywork --in codex"],
  },
  {
    title: "See what agents changed",
    commands: {
      "--changes": async () => (await import("./changes.js")).changes,
      "--blame": async () => (await import("./blame.js")).blame,
      "--commits": async () => (await import("./commits.js")).commits,
      "--write-notes": async () => (await import("./write-notes.js")).writeNotes,
    },
    examples: ["--changes --since 1d --stat", "--commits main..HEAD --to markdown"],
  },
  {
    title: "Undo changes to files",
    commands: {
      "--undo": async () => (await import("./undo.js")).undo,
      "--redo": async () => (await import("./undo.js")).redo,
      "--rewind": async () => (await import("./rewind.js")).rewind,
      "--checkpoint list": async () => (await import("./checkpoint.js")).list,
      "--checkpoint show": async () => (await import("./checkpoint.js")).show,
      "--checkpoint diff": async () => (await import("./checkpoint.js")).diff,
      "--checkpoint cat": async () => (await import("./checkpoint.js")).cat,
      "--checkpoint revert": async () => (await import("./undo.js")).revert,
      "--checkpoint restore": async () => (await import("./undo.js")).restore,
      "--checkpoint recover": async () => (await import("./checkpoint.js")).recover,
    },
    examples: ["--undo --turn --dry-run --stat", "--undo --path src/app.ts", "--checkpoint diff 12"],
  },
  {
    title: "Hook into your agents",
    commands: {
      "--install-hooks": async () => (await import("./install-hooks.js")).install,
      "--uninstall-hooks": async () => (await import("./install-hooks.js")).uninstall,
      "--statusline": async () => (await import("./statusline.js")).statusline,
    },
    examples: ["--install-hooks --dry-run", "--install-hooks codex"],
  },
  {
    title: "Run, watch and browse",
    commands: {
      "--serve": async () => (await import("./serve.js")).serve,
      "--browse": async () => (await import("./browse.js")).browse,
      "--manage": async () => (await import("./browse.js")).manage,
      "--run": async () => (await import("./run.js")).run,
      "--attach": async () => (await import("./attach.js")).attach,
      "--kill-session": async () => (await import("./kill-session.js")).kill,
      "--tab list": async () => (await import("./tab.js")).list,
      "--tab open": async () => (await import("./tab.js")).open,
      "--tab close": async () => (await import("./tab.js")).close,
    },
    examples: ["--run --session build -- npm test", "--attach build"],
  },
  {
    title: "Back up and share",
    commands: {
      "--push": async () => (await import("./push.js")).push,
      "--pull": async () => (await import("./pull.js")).pull,
      "--verify-remote": async () => (await import("./verify-remote.js")).verifyRemote,
      "--clean-remote": async () => (await import("./clean-remote.js")).cleanRemote,
      "--export-session": async () => (await import("./export-session.js")).exportSession,
    },
    examples: ["--push /mnt/backup/turnlog", "--export-session mywork --out page.html"],
  },
  {
    title: "Get a leaked secret out",
    commands: {
      "--scan-secrets": async () => (await import("./scrub-secrets.js")).scanSecrets,
      "--scrub-secrets": async () => (await import("./scrub-secrets.js")).scrubSecrets,
    },
    examples: ["--scan-secrets"],
  },
  {
    title: "Arrange sessions",
    commands: {
      "--rename-session": async () => (await import("./rename-session.js")).renameSession,
      "--fork-session": async () => (await import("./fork-session.js")).forkSession,
      "--archive-session": async () => (await import("./archive-session.js")).archiveSession,
      "--restore-session": async () => (await import("./restore-session.js")).restoreSession,
      "--delete-session": async () => (await import("./delete-session.js")).deleteSession,
      "--prune-sessions": async () => (await import("./prune-sessions.js")).pruneSessions,
    },
    examples: ["--prune-sessions --older-than 90 --all-projects"],
  },
  {
    title: "Look after the store",
    commands: {
      "--gc": async () => (await import("./gc.js")).gc,
      "--pack": async () => (await import("./pack.js")).pack,
      "--unpack": async () => (await import("./pack.js")).unpack,
      "--doctor": async () => (await import("./doctor.js")).doctor,
      "--repair-session": async () => (await import("./repair-session.js")).repairSession,
      "--reindex": async () => (await import("./reindex.js")).reindex,
      "--update-prices": async () => (await import("./update-prices.js")).updatePrices,
      "--relink": async () => (await import("./relink.js")).relink,
      "--convert-session": async () => (await import("./convert-session.js")).convertSession,
      "--completions": async () => (await import("./completions.js")).completions,
      "--debug paths": async () => (await import("./debug.js")).paths,
      "--debug config": async () => (await import("./debug.js")).config,
    },
    examples: [],
  },
  {
    title: "Carry knowledge between sessions",
    commands: {
      "--add-experience": async () => (await import("./experiences.js")).addExperience,
      "--list-experiences": async () => (await import("./experiences.js")).listExperiences,
      "--forget-experience": async () => (await import("./experiences.js")).forgetExperience,
      "--group-session": async () => (await import("./group-session.js")).groupSession,
      "--ungroup-session": async () => (await import("./group-session.js")).ungroupSession,
    },
    examples: [],
  },
  {
    title: "Write sessions and files",
    forBuilders: true,
    commands: {
      "--session": async () => (await import("./session.js")).session,
      "--append": async () => (await import("./append.js")).append,
      "--write-file": async () => (await import("./write-file.js")).writeFile,
      "--hook": async () => (await import("./hook.js")).hook,
    },
    examples: ["--append mywork --from anthropic < messages.jsonl"],
  },
  {
    title: "Shape what the model sees",
    forBuilders: true,
    commands: {
      "--project-session": async () => (await import("./project-session.js")).projectSession,
      "--compact": async () => (await import("./compact.js")).compact,
      "--uncompact": async () => (await import("./compact.js")).uncompact,
      "--drop": async () => (await import("./drop.js")).drop,
      "--undrop": async () => (await import("./drop.js")).undrop,
      "--pin": async () => (await import("./pin.js")).pin,
      "--unpin": async () => (await import("./pin.js")).unpin,
    },
    examples: ["--project-session mywork --to anthropic --explain", "--drop 1 --session mywork"],
  },
  {
    title: "Let the model recall",
    forBuilders: true,
    commands: {
      "--mcp": async () => (await import("./mcp.js")).mcp,
      "--notes": async () => (await import("./notes.js")).notes,
      "--debug agent": async () => (await import("./debug.js")).agent,
      "--debug permissions": async () => (await import("./debug.js")).permissions,
    },
    examples: ["--notes mywork handoff/ci.md", "--debug agent default"],
  },
];

const LOADERS = new Map(GROUPS.flatMap(({ commands }) => Object.entries(commands)));

export const COMMAND_NAMES = [...LOADERS.keys()];

/** `name` must be one of `COMMAND_NAMES`. */
export const loadCommand = async (name: string): Promise<NamedCommand> => ({
  ...(await (LOADERS.get(name) as () => Promise<Command>)()),
  name,
});

export const loadCommands = (names = COMMAND_NAMES): Promise<NamedCommand[]> =>
  Promise.all(names.map(loadCommand));

export const loadGroups = (): Promise<CommandGroup[]> =>
  Promise.all(
    GROUPS.map(async (group) => ({ ...group, commands: await loadCommands(Object.keys(group.commands)) })),
  );
