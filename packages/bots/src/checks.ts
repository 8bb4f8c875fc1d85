import type { Check } from "@crumble/gateway/inspection";

export const ok = (name: string, detail: string): Check => ({ name, result: "ok", detail });
export const warning = (name: string, detail: string): Check => ({ name, result: "warning", detail });
export const failed = (name: string, detail: string): Check => ({ name, result: "failed", detail });
