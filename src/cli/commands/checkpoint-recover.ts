import type { Run } from "../invocation.js";

export const run: Run = async ({ out, store }) => {
  const recovered = await (await store()).workspace().recover();
  out.result(
    { recovered },
    recovered ? "The files and their checkpoints agree again." : "Nothing was interrupted.",
  );
};
