import { installPinned } from "../support/install-pinned.js";

/** Installs the frameworks that need a newer Node than turnlog does. */
export default () => installPinned(import.meta.url);
