// Compiled, never run: under `exactOptionalPropertyTypes`, an option that may be left out may be undefined.
import { openStore, type Scope, type Session, type Store, type Workspace } from "turnlog";
import { openPostgresStore } from "turnlog/postgres";

/** The names of the optional fields of `Options` that refuse undefined. */
type Refusing<Options> = Options extends string | number | readonly unknown[] | Uint8Array | AbortSignal
  ? never
  : {
      [Name in keyof Options]-?: object extends Pick<Options, Name>
        ? Record<Name, undefined> extends Pick<Options, Name>
          ? never
          : Name
        : never;
    }[keyof Options];

type RefusingIn<Methods> = {
  [Name in keyof Methods & string]: Methods[Name] extends (...given: infer Given) => unknown
    ? `${Name}: ${Refusing<NonNullable<Given[number]>> & string}`
    : never;
}[keyof Methods & string];

type Openers = { openStore: typeof openStore; openPostgresStore: typeof openPostgresStore };
declare const refusing:
  | RefusingIn<Openers & Store>
  | RefusingIn<Scope>
  | RefusingIn<Session>
  | RefusingIn<Workspace>;
refusing satisfies never;

declare const turns: number | undefined;
await openStore({ home: process.env.HOME, settings: { projection: { turns }, continuity: undefined } });
const database = await openPostgresStore({ url: process.env.DATABASE_URL });
const chat = await database.scope("a").session("trip", { title: process.env.TITLE });
(await chat.project({ to: "gemini" })).request.contents satisfies unknown[];
(await database.scope("a").erase({ dryRun: true })).sessions satisfies string[];
// @ts-expect-error: only a scope can be erased.
database.erase();
