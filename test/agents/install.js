import { installNewest, installPinned } from "../support/install-pinned.js";

/** Installs the pinned agents, about 2.6 GB. In the mode `newest`, it installs their latest releases. */
export default ({ vite }) => (vite.config.mode === "newest" ? installNewest : installPinned)(import.meta.url);
