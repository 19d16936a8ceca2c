import { grouped } from "../../model/figures.js";
import { UPDATE_PRICES_OPTIONS } from "../../operations/update-prices.js";
import { defineCommand } from "../command.js";

export const updatePrices = defineCommand({
  operand: "[URL]",
  about: "fetch the newest list prices, or take them from a URL or a file",
  options: UPDATE_PRICES_OPTIONS,
  async run({ operand, options, out, store }) {
    const updated = await (await store()).updatePrices({ ...options, from: operand || undefined });
    const table = `${grouped(updated.models)} ${updated.models === 1 ? "price" : "prices"} as of ${updated.pricesAsOf}`;
    const same = updated.changed ? "" : ", the same as at the last update";
    out.result(updated, `${updated.dryRun ? "Would save" : "Saved"} ${table}${same}.`);
  },
});
