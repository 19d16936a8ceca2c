import { FORMATS } from "../model/records.js";

/** The formats that are for people to read. Each loads its libraries when it is used. */
export const DOCUMENTS = {
  markdown: { extension: "md", load: async () => (await import("./markdown.js")).markdown },
  html: { extension: "html", load: async () => (await import("./html/page.js")).page },
};

/** The format that a path's ending names, if it is one for people to read. */
export const documentNamedBy = (path: string): keyof typeof DOCUMENTS | undefined =>
  /\.html?$/i.test(path) ? "html" : /\.(?:md|markdown)$/i.test(path) ? "markdown" : undefined;

export const EXPORT_FORMATS = [...FORMATS, "markdown", "html"] as const;
export type ExportFormat = (typeof EXPORT_FORMATS)[number];
