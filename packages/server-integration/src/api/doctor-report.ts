/** Apart from the other schemas, since every server needs it and only some load the API. */
import { Inspection } from "@crumble/gateway/inspection";
import { Schema } from "effect";

export const DoctorSection = Schema.Struct({ title: Schema.String, ...Inspection.fields });
export type DoctorSection = typeof DoctorSection.Type;

/** `ok` means that no check failed. */
export const DoctorReport = Schema.Struct({ ok: Schema.Boolean, sections: Schema.Array(DoctorSection) });
export type DoctorReport = typeof DoctorReport.Type;
