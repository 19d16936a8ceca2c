import { installNewest, installPinned } from "../support/install-pinned.js";

/** Installs the pinned agents, about 3.5 GB. In the mode `newest`, it installs their latest releases. */
export default ({ vite }) => (vite.config.mode === "newest" ? installNewest : installPinned)(import.meta.url);
