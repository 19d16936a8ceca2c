import { installPinned } from "../support/install-pinned.js";

/** Installs the pinned agents, about 2.6 GB. */
export default () => installPinned(import.meta.url);
