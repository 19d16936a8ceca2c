import { mergeLayers } from "../../config/layers.js";
import { type Origin, origins } from "../../config/origins.js";
import type { Run } from "../invocation.js";
import { printTable, TITLE_WIDTH } from "../table.js";

export const run: Run = async ({ out, store }) => {
  const layers = await (await store()).surroundings.layers();
  const values = origins(layers);
  if (out.json)
    return out.value({ config: mergeLayers(layers), values, layers: layers.map(({ source }) => source) });
  await printTable<Origin>(
    out,
    [
      { title: "KEY", value: ({ key }) => key },
      {
        title: "VALUE",
        value: ({ value }) => (value === null ? "-" : JSON.stringify(value)),
        max: TITLE_WIDTH,
      },
      {
        title: "SET BY",
        value: ({ source }) => source,
        style: ({ source }) => (source === "default" ? "dim" : "cyan"),
      },
    ],
    values,
  );
};
