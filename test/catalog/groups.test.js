import { describe, expect, test } from "vitest";
import { githubToken } from "../redaction/fakes.js";
import { collect, sandbox } from "../support/sandbox.js";

const turn = (prompt, reply) => [
  { role: "user", content: prompt },
  { role: "assistant", content: reply },
];
const sent = async (session) => (await session.project({ to: "openai-chat" })).request.messages;

async function team(members) {
  const box = sandbox();
  for (const [name, messages] of Object.entries(members)) {
    box.append(name, messages);
    box.ok(["--group-session", name, "--as", "team"]);
  }
  return { box, store: await box.open() };
}

describe("a context group", () => {
  test("tells a member of the others at a prompt, and each request extends the last", async () => {
    const { box, store } = await team({
      api: turn("Build the API", "It is on port 81"),
      web: turn("Hi", "Hello"),
    });
    box.append("outsider", turn("Unrelated", "Nothing to share"));
    const web = await store.session("web");
    const { seq } = await web.append({ role: "user", content: "Call the API" });
    const [prompt] = await collect(store.events("web", { afterSeq: seq - 1, limit: 1 }));
    expect(prompt.content[0].text).toBe("Call the API");
    const first = await sent(web);
    expect(first.at(-1).content).toMatch(/Session "api":\n.*Build the API.*\n.*It is on port 81/);
    expect(JSON.stringify(first)).not.toContain("Nothing to share");

    box.append("api", turn("Move it", "Now on port 82"));
    expect(await sent(web)).toEqual(first);
    await web.append({ role: "assistant", content: "Called" });
    await web.append({ role: "user", content: "Again" });
    const second = await sent(web);
    expect(second.slice(0, first.length)).toEqual(first);
    expect(second.at(-1).content).toContain("Now on port 82");

    await web.append({ role: "assistant", content: "Called again" });
    await web.append({ role: "user", content: "Nothing new" });
    expect((await sent(web)).at(-1).content).toBe("Nothing new");
    expect(web.summary().title).toBe("Call the API");
  });

  test("quotes no digest back, masks secrets, and stays within its bounds", async () => {
    const secret = githubToken();
    const members = Array.from({ length: 7 }, (_, n) => [
      `m${n}`,
      [...turn("x".repeat(9000), "y".repeat(9000)), ...turn("z".repeat(9000), `key ${secret} of m${n}`)],
    ]);
    const { store } = await team({ ...Object.fromEntries(members), me: turn("Hi", "Hello") });
    const me = await store.session("me");
    await me.append({ role: "user", content: "What is new?" });
    const digest = (await sent(me)).at(-1).content;
    expect(digest.match(/of m\d/g)).toEqual(["of m6", "of m5", "of m4", "of m3", "of m2"]);
    expect(digest).not.toContain(secret);
    expect(digest.length).toBeLessThan(5 * 2500);

    const other = await store.session("m0");
    await other.append({ role: "user", content: "And now?" });
    const [, aboutMe] = /Session "me":\n([\s\S]*?)\n\n/.exec((await sent(other)).at(-1).content);
    expect(aboutMe.split("\n").map(JSON.parse)).toEqual([
      { user: "Hi" },
      { assistant: "Hello" },
      { user: "What is new?" },
    ]);
  });

  test("takes the digest away with a dropped turn, and stops when a member leaves", async () => {
    const { box } = await team({ api: turn("Build", "Built"), web: turn("Hi", "Hello") });
    const history = () => box.ok(["--project-session", "web", "--to", "anthropic"]);
    box.append("web", [{ role: "user", content: "Go" }]);
    expect(history()).toContain("Built");
    expect(box.json(["--delete-session", "api", "--dry-run"]).copies).toMatchObject([
      { name: "web", relation: "group" },
    ]);
    box.ok(["--drop", "1", "--session", "web"]);
    box.ok(["--ungroup-session", "web"]);
    box.append("web", [{ role: "user", content: "Go" }]);
    expect(history()).not.toContain("Built");
  });
});

test("a project's experiences appear in its later handoffs, and in no other project's", () => {
  const box = sandbox();
  const elsewhere = { cwd: box.userHome };
  box.append("first", turn("Migrate", "Done"));
  box.ok(["--add-experience", "Run the migrations before the tests", "--session", "first"]);
  box.append("second", turn("Test", "Done"));
  box.ok(["--append", "stranger"], {
    ...elsewhere,
    input: '{"role":"user","content":"Hi"}\n{"role":"assistant","content":"Ho"}',
  });
  expect(box.json(["--compact", "stranger"], elsewhere).handoff).not.toContain("migrations");
  box.ok(["--compact", "second"]);
  expect(box.read(".turnlog/HANDOFF.md")).toContain("- Run the migrations before the tests");
  expect(box.ok(["--project-session", "second", "--to", "gemini"])).toContain("Run the migrations");
});
