import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { chromium } from "playwright-core";

/** Undefined if Chromium is not installed. */
export const CHROMIUM = process.env.PATH.split(delimiter)
  .flatMap((folder) => ["chromium", "chromium-browser"].map((name) => join(folder, name)))
  .find(existsSync);

export const launchChromium = () =>
  chromium.launch({ executablePath: CHROMIUM, args: ["--disable-gpu", "--disable-quic"] });
