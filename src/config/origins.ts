/** Which layer set each value. */
import { asObject, isObject, type Json } from "../model/json.js";
import { type Layer, mergeLayers } from "./layers.js";
import { DEFAULTS } from "./settings.js";

export interface Origin {
  key: string;
  /** Null for a setting that has no default, and is not set. */
  value: Json;
  /** A file's path, the name of a variable, or `default`. */
  source: string;
}

const UNSET = { projection: { budget: null }, compaction: { budget: null, command: null } };

/** The highest layer that sets what is at `path`. */
export function sourceOf(layers: Layer[], path: string[]): string {
  const valueIn = ({ values }: Layer) => path.reduce<unknown>((inner, key) => Object(inner)[key], values);
  return layers.findLast((layer) => valueIn(layer) !== undefined)?.source ?? "default";
}

export function origins(layers: Layer[]): Origin[] {
  const settings = asObject(mergeLayers([{ source: "default", values: UNSET }, ...layers]));
  const leaves = (value: Json | undefined, path: string[]): Origin[] => {
    if (isObject(value) && Object.keys(value).length > 0 && path.length < 3)
      return Object.entries(value).flatMap(([key, inner]) => leaves(inner, [...path, key]));
    return [{ key: path.join("."), value: value ?? null, source: sourceOf(layers, path) }];
  };
  return Object.keys(DEFAULTS).flatMap((key) => leaves(settings[key], [key]));
}
