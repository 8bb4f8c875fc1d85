import type { VNode } from "preact";
import { api } from "./client.ts";
import { Button } from "./controls.tsx";
import { Checks, Heading, Progress, Section } from "./display.tsx";
import { useLoad } from "./hooks.ts";

export const HealthView = (): VNode => {
  const report = useLoad(api.system.doctor());
  return (
    <>
      <div class="row">
        <Heading title="Health">Checks of the whole set-up.</Heading>
        <Button busy={report.busy} onClick={report.reload}>
          Check again
        </Button>
      </div>
      <Progress of={report}>Checking…</Progress>
      {report.value && (
        <div class="card">
          {report.value.sections.map(({ title, checks }) => (
            <Section title={title}>
              <Checks checks={checks} />
            </Section>
          ))}
        </div>
      )}
    </>
  );
};
