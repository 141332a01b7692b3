import type { Json } from "./channel.ts";

export interface Patch {
  op: "prefix" | "suffix" | "set" | "remove" | "insert" | "cut";
  path: (number | string)[];
  value?: Json;
}

/** A patch serves many requests, and a host may change what it is given. */
function fresh(value: Json): Json {
  return typeof value === "object" ? structuredClone(value) : value;
}

/** Copies what a patch touches and shares the rest: hosts may hand us their live objects. */
export function applyPatches(node: Json, patches: Patch[], depth = 0): Json {
  const copy = Array.isArray(node) ? node.slice() : { ...node };
  const deeper = new Map<Json, Patch[]>();
  const added = new Map<Json, Json[]>();
  const gone = new Set<Json>();
  for (const patch of patches) {
    const key = patch.path[depth];
    if (patch.path.length > depth + 1) deeper.get(key)?.push(patch) ?? deeper.set(key, [patch]);
    else if (patch.op === "set") copy[key] = fresh(patch.value);
    else if (patch.op === "prefix") copy[key] = patch.value + copy[key];
    else if (patch.op === "suffix") copy[key] += patch.value;
    else if (patch.op === "insert") added.set(key, [...(added.get(key) ?? []), fresh(patch.value)]);
    else if (patch.op === "cut") for (let n = 0; n < patch.value; n++) gone.add(Number(key) + n);
    else gone.add(key);
  }
  for (const [key, inner] of deeper) copy[key] = applyPatches(copy[key], inner, depth + 1);
  if (!Array.isArray(copy)) {
    for (const key of gone) delete copy[key];
    return copy;
  }
  const items: Json[] = [];
  for (let index = 0; index <= copy.length; index++) {
    if (added.has(index)) items.push(...(added.get(index) ?? []));
    if (index < copy.length && !gone.has(index)) items.push(copy[index]);
  }
  return items;
}
