import { cell, movement, type ScreenSize } from "./view.js";

/** A scrolling list with one selected item, which stays selected when the list's contents change. */
export class ListSelection<Item extends { id: string | number }> {
  items: Item[] = [];
  index = 0;
  #first = 0;
  #height = 10;

  readonly actions = movement(
    (by) => this.#choose(this.index + by),
    () => this.#height,
  );

  get chosen(): Item | undefined {
    return this.items[this.index];
  }

  /** Replaces the items and selects `id`. If no item has that id, the selection keeps its position. */
  replace(items: Item[], id = this.chosen?.id): void {
    const found = items.findIndex((item) => item.id === id);
    this.items = items;
    this.#choose(found < 0 ? this.index : found);
  }

  /** Returns the visible rows. `render` is called only for those, with the width less the 2-column marker. */
  rows(
    { width, height }: ScreenSize,
    colour: boolean,
    render: (item: Item, width: number) => string,
  ): string[] {
    this.#height = height;
    const lowest = Math.min(this.#first, this.index, this.items.length - height);
    this.#first = Math.max(lowest, this.index - height + 1, 0);
    return this.items.slice(this.#first, this.#first + height).map((item) => {
      const row = cell(`${item === this.chosen ? "›" : " "} ${render(item, width - 2)}`, width);
      // biome-ignore lint/suspicious/noControlCharactersInRegex: reversed, each colour would be a block
      return item === this.chosen && colour ? `\x1b[7m${row.replace(/\x1b\[[\d;]*m/g, "")}\x1b[27m` : row;
    });
  }

  #choose(index: number): void {
    this.index = Math.max(0, Math.min(index, this.items.length - 1));
  }
}
