// node run.js FUZZER VARIANT SEED FIRST COUNT, in a throwaway folder and home. It prints each case's number
// before the case and its outcome after, so that whoever kills it knows which one it was.
import { writeSync } from "node:fs";
import { crc32 } from "node:zlib";
import { seeded } from "../../support/random.js";

const [name, variant, seed, first, count] = process.argv.slice(2);
const attempt = await (await import(`./${name}.js`)).fuzzer(variant);

function print(text) {
  try {
    writeSync(1, text);
  } catch (error) {
    if (error.code !== "EAGAIN") throw error;
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 1);
    print(text);
  }
}

for (let number = Number(first); number < Number(first) + Number(count); number++) {
  print(`${number} `);
  print(`${await attempt(seeded(crc32(`${variant} ${number}`, Number(seed))))}\n`);
}
