/** Builds a `Check` with each of its results. */
import type { Check } from "../inspection.ts";

type MakeCheck = (name: string, detail: string, link?: string) => Check;

export const ok: MakeCheck = (name, detail, link) => ({ name, result: "ok", detail, link });
export const warning: MakeCheck = (name, detail, link) => ({ name, result: "warning", detail, link });
export const failed: MakeCheck = (name, detail, link) => ({ name, result: "failed", detail, link });
