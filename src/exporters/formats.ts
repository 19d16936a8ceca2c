import { FORMATS } from "../model/records.js";

/** The formats that are for people to read. Each loads its libraries when it is used. */
export const DOCUMENTS = {
  markdown: { extension: "md", load: async () => (await import("./markdown.js")).markdown },
  html: { extension: "html", load: async () => (await import("./html/page.js")).page },
};

export const EXPORT_FORMATS = [...FORMATS, "markdown", "html"] as const;
export type ExportFormat = (typeof EXPORT_FORMATS)[number];
