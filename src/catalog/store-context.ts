import type { Summary } from "../model/summary.js";
import type { StoreOptions } from "../workspaces/environment.js";
import { Environment } from "../workspaces/environment.js";
import { Catalog } from "./catalog.js";

/** What an operation that looks sessions up starts from. */
export class StoreContext extends Environment {
  readonly catalog = new Catalog(this.home);
  /** The sessions that this process has open. */
  readonly sessions = new Set<{ close(): Promise<void> }>();
  /** The agents are known only to the layers above this one. */
  readonly resumeCommand: (summary: Summary, moved: boolean, environment: Environment) => string | null;

  constructor(options: StoreOptions, resumeCommand: StoreContext["resumeCommand"]) {
    super(options);
    this.resumeCommand = resumeCommand;
  }
}
