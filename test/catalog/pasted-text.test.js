import { describe, expect, test } from "vitest";
import { readPeriod } from "../../dist/lib/catalog/text/period.js";
import { textTerms } from "../../dist/lib/catalog/text/terms.js";
import { jsonl, sandbox } from "../support/sandbox.js";
import { claudeCode, uuid } from "../support/transcripts.js";
import { serving } from "../web/serving.js";

const printed = (output) => [
  { role: "assistant", content: [{ type: "tool_call", id: "c", name: "sh", input: {} }] },
  { role: "tool", callId: "c", content: output },
];
const names = ({ sessions }) => sessions.map(({ name }) => name);

async function storeOf(sessions) {
  const box = sandbox();
  const store = await box.open();
  for (const [name, messages] of Object.entries(sessions)) {
    const session = await store.session(name);
    for (const message of ["hello", ...messages])
      await session.append(typeof message === "string" ? { role: "user", content: message } : message);
    await session.close();
  }
  return { box, store };
}

const REPORT = `- Checkout does NOT work (since "v2: the page stays blank* OR spins --- see below:

\x1b[31mTypeError\x1b[0m: Cannot read properties of undefined (reading 'total')
    at sumCartLines (/srv/build-91/src/cart/totals.ts:88:14)

Could somebody look at the page?`;
const SHOP = {
  right: printed(
    "TypeError: Cannot read properties of undefined (reading 'total')\n at sumCartLines (/home/dev/shop/src/cart/totals.ts:71:9)",
  ),
  chatter: ["could somebody look at why the page stays blank", "the page should work"],
  other: ["rename the billing module"],
};
const filler = (bytes) =>
  Array.from({ length: bytes / 4 }, (_, at) => `w${at.toString(36)}x`)
    .join(" ")
    .slice(0, bytes);

test("a pasted report finds the session that met its error, and nothing in it is syntax", async () => {
  const { box, store } = await storeOf(SHOP);
  for (const text of [REPORT, REPORT.replaceAll("\n", " "), REPORT.replaceAll("\n", "\r\n")]) {
    const found = await store.search(text);
    expect([found.mode, names(found)[0]]).toEqual(["ranked", "right"]);
    expect(names(found)).not.toContain("other");
    const [{ snippet, highlights }] = found.hits;
    expect(highlights.map((span) => snippet.slice(...span)).join()).toContain("Cannot read properties");
  }
  expect(box.warnings).toEqual([]);
  expect(names(await store.search(REPORT, { role: "user" }))).toEqual(["chatter"]);
  expect(names(await store.search(REPORT, { session: "chatter" }))).toEqual(["chatter"]);
});

test("the command takes a text as a word, even one that starts with a dash, or from stdin as it was saved", async () => {
  const { box } = await storeOf(SHOP);
  const expected = box.json(["--search-sessions", REPORT]);
  expect(names(expected)[0]).toBe("right");
  const marked = `\ufeff${REPORT.replaceAll("\n", "\r\n")}\r\n`;
  for (const input of [`${REPORT}\n`, marked, Buffer.from(marked, "utf16le")])
    expect(box.json(["--search-sessions", "-"], { input })).toEqual(expected);
  expect(names(box.json(["--search-sessions", "-", "--literal"], { input: "billing mod\n" }))).toEqual([
    "other",
  ]);
  expect(box.run(["--search-sessions", "-"], { input: "" }).stderr).toContain("The query is empty");
});

test("a text may have 64 KiB, wherever its telling terms are, and no more", async () => {
  const { box, store } = await storeOf(SHOP);
  const longest = `${filler(65_536 - REPORT.length - 1)}\n${REPORT}`;
  expect(Buffer.byteLength(longest)).toBe(65_536);
  expect(names(box.json(["--search-sessions", "-"], { input: `${longest}\n` }))[0]).toBe("right");
  for (const text of [`${longest}!`, "é".repeat(32_769)])
    await expect(store.search(text)).rejects.toMatchObject({ code: "bad_usage", message: /over 64 KiB/ });
  expect(box.run(["--search-sessions", "-"], { input: filler(140_000) }).stderr).toContain("over 64 KiB");
  for (const piece of ["a", "the ", "(", '"a ', "a.", "aB", "日本", "\n", "a OR ", "\u0301"])
    expect((await store.search(piece.repeat(10_000))).total, piece).toBe(0);
});

test("the site searches for the longest text, and says when one is too long", async () => {
  const { box } = await storeOf(SHOP);
  const { ask } = await serving(box);
  const page = async (q) => (await ask(`/?${new URLSearchParams({ q })}`)).text;
  expect(await page(`${REPORT} ${"é ".repeat(21_000)}`)).toContain("<mark>sumCartLines");
  expect(await page(filler(70_000))).toContain("over 64 KiB");
  expect(await page("billing zebra")).toMatch(/These come closest.*<mark>billing/s);
});

test("keywords keep their operators, however many there are, and still need every word", async () => {
  const { store } = await storeOf(SHOP);
  const many = `(${filler(200).split(" ").join(" OR ")}\nOR billing OR blank) NOT somebody`;
  expect(await store.search(many)).toMatchObject({ mode: "words", sessions: [{ name: "other" }] });
  expect(await store.search("rename the billing module zebra")).toMatchObject({ mode: "words", total: 0 });
});

test("of the sessions that have all the words of a phrase, the one that wrote them beats one that read them", async () => {
  const { store } = await storeOf({
    wrote: ["please retry the failed uploads", "done, with a backoff"],
    read: printed("3f2a1c9 retry uploads with backoff"),
    other: ["retry"],
  });
  expect(names(await store.search("retry uploads with backoff"))).toEqual(["wrote", "read"]);
});

test("a text's terms are its errors, names and paths first, then its words", () => {
  const terms = textTerms(`${REPORT}\nset max_retry_count in C++`);
  const kinds = Object.fromEntries(terms.map(({ words, kind }) => [words.join(" "), kind]));
  expect(kinds).toMatchObject({
    "cannot read properties of undefined": "error",
    sumcartlines: "identifier",
    "sum cart lines": "part",
    "max retry count": "identifier",
    "cart totals ts": "path",
    "totals ts": "path",
    retry: "part",
    blank: "word",
  });
  for (const useless of ["the", "88", "31mtypeerror"]) expect(kinds).not.toHaveProperty(useless);
  expect(terms.findLastIndex(({ kind }) => kind === "path")).toBeLessThan(
    terms.findIndex(({ kind }) => kind === "word"),
  );
});

describe("dates", () => {
  const day = (text) => new Date(`${text}T00:00`).getTime();
  const wednesday = new Date(2026, 2, 18, 15);

  test.each([
    ["last Tuesday", "2026-03-17", "2026-03-18"],
    ["on Friday", "2026-03-13", "2026-03-14"],
    ["Tuesday last week", "2026-03-10", "2026-03-11"],
    ["yesterday", "2026-03-17", "2026-03-18"],
    ["this week", "2026-03-16", "2026-03-23"],
    ["last week", "2026-03-09", "2026-03-16"],
    ["2 weeks ago", "2026-03-02", "2026-03-09"],
    ["last month", "2026-02-01", "2026-03-01"],
    ["in May", "2025-05-01", "2025-06-01"],
    ["in may", "2025-05-01", "2025-06-01"],
    ["on 3 May 2024", "2024-05-03", "2024-05-04"],
    ["on 2026-02-10", "2026-02-10", "2026-02-11"],
    ["between 2026-02-10 and 2026-02-12", "2026-02-10", "2026-02-13"],
    ["in January and February", "2026-01-01", "2026-03-01"],
  ])("%s is from %s until %s", async (words, since, until) => {
    const { period, rest } = await readPeriod(`what broke ${words}?`, wednesday);
    expect(period).toEqual({ since: day(since), until: day(until) });
    expect(rest).toMatch(/^what broke (?:on|in|between|and| )*\?$/);
  });

  test.each([
    "what may break?",
    "May I see why the log in may fail?",
    "why this may hang for 5 minutes now?",
    "where the job sat idle after 3.10?",
    "what is in today.ts?",
    'which test fails "on Friday"?',
  ])("%s has no date", async (question) => {
    expect(await readPeriod(question, wednesday)).toEqual({ rest: question });
  });

  test("a date favours its time, and hides no other", async () => {
    const box = sandbox();
    const store = await box.open();
    for (const [at, month] of ["03", "05", "07"].entries()) {
      const session = claudeCode({ id: uuid(at + 1), start: `2024-${month}-15T12:00:00.000Z` });
      session.prompt("the deploy hung");
      await store.import(box.write(`${month}.jsonl`, jsonl(session.lines)));
    }
    const months = (query) => {
      const found = box.json(["--search-sessions", query]);
      return (found.partial ?? found).sessions.map(({ createdAt }) => createdAt.slice(5, 7));
    };
    expect(months("why may the deploy hang?")).toEqual(["07", "05", "03"]);
    expect(months("why did the deploy hang in May 2024?")).toEqual(["05", "07", "03"]);
    expect(months("deploy hung 15 March 2024")).toEqual(["03", "07", "05"]);
    expect(months("what did we work on in May 2024?")).toEqual(["05"]);
    for (const when of ["on 2024-05-15", "2024-05-15", "between 2024-05-01 and 2024-05-20"])
      expect(months(`what did we do ${when}?`)).toEqual(["05"]);
    expect(months("why did the zebra hide in May 2024?")).toEqual([]);
  });
});
