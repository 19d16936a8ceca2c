/** Seeded mutations of bytes and of JSON. */

const NUMBERS = [0, -1, 1.5, 2 ** 31, 2 ** 53, 1e308, -1e308];
const STRINGS = [
  "",
  " ",
  "\0",
  "\ud83d",
  "__proto__",
  "constructor",
  "toString",
  "../../x",
  "{",
  "data:;base64,",
];
/** Long runs, which show a pattern that backtracks or a loop that starts over. */
const RUNS = [" ", "\n", "<a-b ", "{", '"', "\\", "a", "data:"];
const TOKENS = [
  "\n",
  "\0\0\0\0",
  "\xff\xff\xff\xff",
  "\xdd\x7f\xff\xff\xff",
  "\xdf\xff\xff\xff\xff",
  "\xd4\x72\x40",
  "[",
  '"',
];

export function mutateBytes(random, original) {
  let text = original.toString("latin1");
  for (let left = 1 + random.below(3); left > 0; left--) {
    const [at, from] = [random.below(text.length), random.below(text.length)];
    const piece = text.slice(from, from + 1 + random.below(random.pick([4, 40, 400])));
    const [remove, insert] = random.pick([
      () => [1, String.fromCharCode(random.below(256))],
      () => [piece.length, ""],
      () => [piece.length, "\0".repeat(piece.length)],
      () => [0, piece],
      () => [0, piece.slice(0, 16).repeat(random.pick([2, 20_000]))],
      () => [random.below(5), random.pick(TOKENS)],
      () => [text.length, ""],
    ])();
    text = text.slice(0, at) + insert + text.slice(at + remove);
  }
  return Buffer.from(text, "latin1");
}

function placesIn(value, places = []) {
  for (const key of value && typeof value === "object" ? Object.keys(value) : []) {
    places.push([value, key]);
    placesIn(value[key], places);
  }
  return places;
}

/** Most changes reuse the document's own keys and values, which is what leads an importer down its other paths. */
export function mutateJson(random, original) {
  const document = structuredClone(original);
  const places = placesIn(document);
  const borrowed = (among) => {
    const [owner, key] = random.pick(among);
    return structuredClone(owner[key]) ?? null;
  };
  for (let left = 1 + random.below(6); left > 0; left--) {
    const [owner, key] = random.pick(places);
    const value = random.pick([
      () => undefined,
      () => null,
      () => random.pick([true, [], {}, [null], [[]], [{}], { toString: 1, length: 1e9 }]),
      () => random.pick(NUMBERS),
      () => random.pick(STRINGS),
      () => (random.below(4) === 0 ? random.pick(RUNS).repeat(100_000) : [owner[key] ?? null]),
      () => borrowed(places),
      () => borrowed(places.filter(([, other]) => other === key)),
    ])();
    const elsewhere = !Array.isArray(owner) && random.below(6) === 0;
    owner[elsewhere ? random.pick(places)[1] : key] = value;
  }
  return document;
}
