/** The declarations that an entry point exports, and all that they refer to, as one text without comments. */
import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";

/** tsc starts each top-level statement at the margin, and indents or closes a bracket on its other lines. */
function parse(file) {
  const text = readFileSync(file, "utf8").replace(/^ *\/\*\*.*?\*\/\n/gms, "");
  const [declared, borrowed, exported] = [new Map(), new Map(), []];
  for (const statement of text.trim().split(/\n(?=[a-z])/)) {
    const [, verb, names, from] =
      /^(import|export) (?:type )?\{(.*)\} from "(\..*)\.js";/s.exec(statement) ?? [];
    for (const name of names?.replaceAll("type ", "").match(/\w+(?: as \w+)?/g) ?? []) {
      const [theirs, ours = theirs] = name.split(" as ");
      borrowed.set(ours, [join(dirname(file), `${from}.d.ts`), theirs]);
      if (verb === "export") exported.push(ours);
    }
    const [, isExported, declaration, name] =
      /^(export )?(?:declare )?((?:abstract )?(?:class|const|function|interface|type) (\w+).*)/s.exec(
        statement,
      ) ?? [];
    if (!name) continue;
    declared.set(name, (declared.get(name) ?? "") + declaration.replace(/^ *#private;\n/m, ""));
    if (isExported) exported.push(name);
  }
  return { declared, borrowed, exported };
}

export function surfaceOf(entries) {
  const found = new Map();
  function visit(file, name) {
    const { declared, borrowed } = parse(file);
    if (borrowed.has(name)) visit(...borrowed.get(name));
    // `HookedAgent` is worked out from the registry, of which nothing else is public.
    if (name === "REGISTRY" || !declared.has(name) || found.has(`${name} ${file}`)) return;
    found.set(`${name} ${file}`, declared.get(name));
    const words = declared.get(name).replace(/"[^"\n]*"|\w+\??[:(]/g, "");
    for (const word of new Set(words.match(/\w+/g))) visit(file, word);
  }
  const exports = Object.entries(entries).map(([specifier, file]) => {
    const names = parse(file).exported.toSorted();
    for (const name of names) visit(file, name);
    return [specifier, names];
  });
  return { exports, declarations: [...found.keys()].sort().map((key) => found.get(key)) };
}
