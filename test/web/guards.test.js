// The site shows a whole history, so each way in is tried without a browser's manners.
import { readFileSync, rmSync, symlinkSync } from "node:fs";
import { expect, test } from "vitest";
import { sandbox } from "../support/sandbox.js";
import { serving } from "./serving.js";

const SECRET = "ghp_16C7e42F292c6912E7710c838347Ae178B4a";

async function served() {
  const box = sandbox();
  box.append("work", [
    { role: "user", content: `Deploy with ${SECRET}` },
    {
      role: "assistant",
      content: [{ type: "tool_call", id: "c", name: "bash", input: { command: "env" } }],
      usage: { input: 5, output: 5 },
    },
    { role: "tool", callId: "c", content: `${"line\n".repeat(900)}TOKEN=${SECRET}\n${"line\n".repeat(900)}` },
  ]);
  box.ok(["--write-file", "a.env", "--session", "work"], { input: `TOKEN=${SECRET}\n` });
  return { box, project: encodeURIComponent(box.cwd), ...(await serving(box)) };
}

test("it listens on loopback alone, and lets in only who has the token", async () => {
  const { ask, port, setCookie, url } = await served();
  if (process.platform === "linux") {
    const listening = readFileSync("/proc/net/tcp", "utf8").match(
      new RegExp(`\\w+(?=:${Number(port).toString(16).toUpperCase().padStart(4, "0")} 0+:0+ 0A)`, "g"),
    );
    expect(listening).toEqual(["0100007F"]);
  }
  expect(setCookie).toMatch(/HttpOnly.*SameSite=Strict/);
  const token = new URL(url).searchParams.get("token");
  expect(setCookie).not.toContain(token);
  for (const [path, cookie] of [
    ["/", undefined],
    ["/?token=wrong", undefined],
    ["/sessions/work", `turnlog-${port}=${token}`],
    ["/site.js", undefined],
  ])
    expect((await ask(path, { cookie })).status, path).toBe(401);
  const { status, headers } = await ask("/");
  expect([status, headers["cache-control"]]).toEqual([200, "no-store"]);
  expect(headers["content-security-policy"]).toMatch(
    /^default-src 'none';(?!.*unsafe).*frame-ancestors 'none'/,
  );
});

test("another name for this machine, and another site's page, get nothing and change nothing", async () => {
  const { ask, box, port, project } = await served();
  const [, plan] = /name="plan" value="(\w+)"/.exec((await ask(`/undo?project=${project}`)).text);
  const body = { project: box.cwd, plan };
  for (const headers of [
    { host: `rebound.example:${port}` },
    { origin: "http://other.example" },
    { origin: "http://127.0.0.1:1" },
    { origin: "null" },
    { "sec-fetch-site": "same-site" },
  ]) {
    expect((await ask("/", headers)).status).toBe(403);
    expect((await ask("/undo", { body, ...headers })).status).toBe(403);
  }
  expect((await ask("/undo", { body, origin: undefined })).status).toBe(403);
  await ask(`/undo?${new URLSearchParams(body)}`);
  for (const path of ["/sync", "/secrets?show=yes"]) expect((await ask(path)).status).toBe(404);
  expect((await ask("/undo", { body: { ...body, plan: "another" } })).text).toContain("Nothing was done");
  expect(box.read("a.env")).toContain(SECRET);
  expect((await ask("/undo", { body })).text).toContain("Taken back");
});

test("secrets are masked in every view until they are asked for", async () => {
  const { ask, project } = await served();
  const paths = [
    "/",
    "/?q=deploy",
    "/sessions/work",
    "/sessions/work?after=2",
    "/sessions/work?whole=2",
    "/changes",
    "/changes?session=work&by=turn",
    `/blame?project=${project}&path=a.env`,
    `/undo?project=${project}`,
  ];
  const exported = () => ask("/sessions/work/export", { body: { to: "markdown" } });
  const seen = async () => Promise.all([...paths.map((path) => ask(path)), exported()]);
  const summary = (responses) =>
    responses.map(({ status, text }, index) => [paths[index], status, text.includes(SECRET.slice(4, 20))]);
  const expected = (shown) => [...paths, undefined].map((path) => [path, 200, shown && path !== "/"]);
  expect(summary(await seen())).toEqual(expected(false));
  expect((await ask("/secrets", { body: { show: "yes", back: "//other.example" } })).headers.location).toBe(
    "/",
  );
  expect(summary(await seen())).toEqual(expected(true));
});

test("no path in a request reads a file that no checkpoint has", async () => {
  const { ask, box } = await served();
  const outside = box.write("../outside.txt", "for nobody");
  box.write("private.txt", "for nobody");
  box.ok(["--write-file", "linked"], { input: "a file\n" });
  rmSync(box.path("linked"));
  symlinkSync(outside, box.path("linked"));
  for (const view of ["/blame", "/undo"]) {
    for (const [project, path] of [
      [box.cwd, "../outside.txt"],
      [box.cwd, outside],
      [box.cwd, "private.txt"],
      [box.cwd, "."],
      [box.cwd, "a\0"],
      [box.root, "outside.txt"],
      [box.cwd, "linked"],
    ]) {
      const { status, text } = await ask(`${view}?${new URLSearchParams({ project, path })}`);
      expect([status === 404 || path === "linked", text.includes("for nobody")], `${view} ${path}`).toEqual([
        true,
        false,
      ]);
    }
  }
  for (const path of [
    "/sessions/..%2F..%2Foutside.txt",
    "/../outside.txt",
    "/sessions/work?after=x",
    "/?from=soon",
  ])
    expect([400, 404]).toContain((await ask(path)).status);
});

test("a port that is taken is named, and a signal ends the server cleanly", async () => {
  const { box, port, server } = await served();
  expect(box.run(["--serve", "--port", port])).toMatchObject({
    status: 1,
    stderr: `turnlog: Port ${port} is in use. Name another, or none.\n`,
  });
  server.kill("SIGINT");
  expect(await server.ended).toEqual([0, null]);
});

test.runIf(process.platform === "linux" && process.getuid() === 0)(
  "the cookie holds only for the user who gave the token",
  async () => {
    const box = sandbox();
    const { origin, url, setCookie } = await serving(box);
    /** Node gives up root only once it has started, since the other user may not be able to run it. */
    const statusFor = (uid, address) => {
      const options = JSON.stringify({ headers: { cookie: setCookie.split(";")[0] }, redirect: "manual" });
      const source = `process.setuid(${uid}); fetch("${address}", ${options}).then(({ status }) => console.log(status))`;
      return Number(box.exec(process.execPath, ["-e", source]).stdout);
    };
    const nobody = 65534;
    expect([statusFor(0, origin), statusFor(nobody, origin)]).toEqual([200, 401]);
    expect([statusFor(nobody, url), statusFor(nobody, origin)]).toEqual([302, 200]);
  },
);
