// The recipes of docs/building/shipping.md are run as typed, and what they build is run away from the checkout.
import { cpSync, mkdirSync, symlinkSync } from "node:fs";
import { delimiter, join } from "node:path";
import { expect, test } from "vitest";
import { blocksOf } from "../docs/pages.js";
import { LIBRARY, ROOT, sandbox } from "../support/sandbox.js";

/** In the order in which the job first needs them. */
const PACKAGES = ["fs-native-extensions", "@photostructure/sqlite", "@pydantic/genai-prices"];

const job = (library) => `
  import { openStore } from ${JSON.stringify(library)};
  async function job() {
    const store = await openStore();
    const session = await store.session();
    await session.append({ role: "user", content: "Three days in Lisbon" });
    const reply = { type: "message", id: "m1", role: "assistant", model: "claude-sonnet-4-5" };
    const [content, usage] = [[{ type: "text", text: "Alfama" }], { input_tokens: 1000, output_tokens: 100 }];
    await session.append({ ...reply, content, usage }, { from: "anthropic" });
    const projected = JSON.stringify(await session.project({ to: "anthropic" })).includes("Alfama");
    const [listed, found] = [(await store.list()).total, (await store.search("Lisbon")).total];
    const dollars = (await store.usage()).total.estimatedUsd;
    await store.close();
    return { projected, listed, found, dollars };
  }
  job()
    .catch(({ name, code, message }) => ({ name, code, message }))
    .then((result) => console.log(JSON.stringify(result)));`;
const DONE = { projected: true, listed: 1, found: 1, dollars: 0.0045 };

function outcome(box, args, env) {
  const { status, stdout, stderr } = box.exec(process.execPath, args, { env });
  expect({ status, stderr }).toEqual({ status: 0, stderr: "" });
  return JSON.parse(stdout);
}

const recipes = blocksOf("docs/building/shipping.md", "sh").filter((block) =>
  block.includes("--main-fields"),
);

test.each(["mjs", "cjs"])("a bundle in out/app.%s needs three packages, and names a missing one", (type) => {
  const box = sandbox({ PATH: join(ROOT, "node_modules/.bin") + delimiter + process.env.PATH });
  box.write("app.js", job("turnlog"));
  mkdirSync(box.path("node_modules"));
  symlinkSync(ROOT, box.path("node_modules/turnlog"));
  const built = box.exec("sh", ["-c", recipes.find((recipe) => recipe.includes(`out/app.${type}`))]);
  expect(built.status, built.stderr).toBe(0);

  const app = box.path(`../shipped/app.${type}`);
  cpSync(box.path(`out/app.${type}`), app);
  for (const [index, name] of PACKAGES.entries()) {
    expect(outcome(box, [app], { TURNLOG_HOME: box.path(`../store-${index}`) })).toMatchObject({
      name: "TurnlogError",
      message: expect.stringMatching(new RegExp(`needs the package ${name},.*shipping\\.md`)),
    });
    cpSync(join(ROOT, "node_modules", name), box.path(`../shipped/node_modules/${name}`), {
      recursive: true,
    });
  }
  expect(outcome(box, [app])).toEqual(DONE);
});

/** Node stands in for the other runtime: it reports that one's version, and exits if it loads an addon that it should not. */
function runAs(runtime, version, { mayLoad }) {
  const box = sandbox();
  const disguise = `
    process.versions.${runtime} = "${version}";
    if (!${mayLoad}) process.dlopen = () => process.exit(127);`;
  return outcome(box, ["--require", box.write("as.cjs", disguise), box.write("app.mjs", job(LIBRARY))]);
}

test.each([
  ["Deno", "2.9.6"],
  ["Bun", "1.4.5"],
])("%s %s is refused before an addon is loaded", (runtime, version) => {
  expect(runAs(runtime.toLowerCase(), version, { mayLoad: false })).toEqual({
    name: "TurnlogError",
    code: "io",
    message: expect.stringMatching(new RegExp(`cannot run on ${runtime} ${version}.*with Node\\.js`)),
  });
});

test.each(["1.5.0", "1.10.0"])("Bun %s is not refused", (version) => {
  expect(runAs("bun", version, { mayLoad: true })).toEqual(DONE);
});
