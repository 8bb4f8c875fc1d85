/** The schedules and hooks, and what keeps any of them from running. */
import type { ScheduleReport } from "@crumble/gateway/reports";
import { Effect } from "effect";
import type { ComponentChildren, VNode } from "preact";
import { useState } from "preact/hooks";
import type { HookView, Saved } from "../../src/operations/schemas.ts";
import { BotName } from "../bots/name.tsx";
import { type Chat, useChatNames } from "../chat-names.ts";
import { api, type Call } from "../client.ts";
import { Button } from "../controls.tsx";
import { Badge, Empty, Heading, Notice, type Parent, Problem, Progress, Time } from "../display.tsx";
import { useSaving } from "../gateway.ts";
import { useLoad } from "../hooks.ts";
import { RemoveButton } from "../remove-button.tsx";
import { hrefOf, type Route } from "../route.ts";
import { HookForm, ScheduleForm } from "./forms.tsx";

/** Of each kind. Thousands take seconds to draw, and are drawn again whenever anything changes. */
const SHOWN = 100;

/** The newest, in the order that they had, so that one which was just added is among them. */
const newestOf = <Order extends { readonly id: number }>(
  orders: ReadonlyArray<Order>,
): ReadonlyArray<Order> => {
  const from = orders.map(({ id }) => id).toSorted((a, b) => b - a)[SHOWN - 1] ?? -Infinity;
  return orders.filter(({ id }) => id >= from);
};

interface ListProps {
  readonly nameOf: (chat: Chat) => string;
  readonly reload: () => Promise<void>;
}

interface RowProps extends ListProps, Parent {
  readonly title: string;
  readonly order: ScheduleReport | HookView;
  /** Stands beside the title. */
  readonly label: ComponentChildren;
  readonly removal: Call<typeof Saved.Type>;
  /** For one that is paused. */
  readonly resumption?: Call<typeof Saved.Type> | undefined;
}

const Row = ({ title, order, label, removal, resumption, nameOf, reload, children }: RowProps): VNode => {
  const { adapterId, channelId, botId, prompt, problem } = order;
  const [removing, resuming] = [useSaving("Removed."), useSaving("Resumed.")];
  return (
    <li class="stack tight">
      <div class="row">
        <div class="row grow">
          <h2>{title}</h2>
          {label}
          {resumption && <Badge tone="warn">Paused</Badge>}
        </div>
        <div class="row">
          {resumption && (
            <Button
              aria-label={`Resume ${title}`}
              busy={resuming.busy}
              onClick={() => resuming.save(resumption, reload)}
            >
              Resume
            </Button>
          )}
          <RemoveButton what={title} busy={removing.busy} onConfirm={() => removing.save(removal, reload)}>
            {"cron" in order
              ? "It will not run again, and its prompt is deleted."
              : "Calls to its address are refused from now on. A new hook of that name gets another secret."}
          </RemoveButton>
        </div>
      </div>
      <p class="prompt">{prompt}</p>
      <p class="muted">
        <BotName botId={botId} /> ·{" "}
        {nameOf({ adapterId, channelId: channelId ?? "", isDirectMessage: channelId === null })} · {children}
      </p>
      {problem && <Notice tone="bad">It cannot run: {problem}.</Notice>}
      {"lastProblem" in order && order.lastProblem && (
        <Notice tone="warn">Last time: {order.lastProblem}</Notice>
      )}
      <Problem of={removing} />
      <Problem of={resuming} />
    </li>
  );
};

const ScheduleRow = ({ schedule, ...list }: ListProps & { readonly schedule: ScheduleReport }): VNode => {
  const { id, cron, nextAt, timeZone } = schedule;
  const params = { id };
  return (
    <Row
      {...list}
      title={`Schedule ${id}`}
      order={schedule}
      label={cron === null ? <span class="muted">Once</span> : <code>{cron}</code>}
      removal={api.triggers.removeSchedule({ params })}
      resumption={nextAt === null ? api.triggers.resumeSchedule({ params }) : undefined}
    >
      {nextAt === null
        ? timeZone
        : `Next run ${new Date(nextAt).toLocaleString([], { timeZone, dateStyle: "medium", timeStyle: "short" })} (${timeZone})`}
    </Row>
  );
};

const HookRow = ({ hook, ...list }: ListProps & { readonly hook: HookView }): VNode => (
  <Row
    {...list}
    title={`Hook ${hook.name}`}
    order={hook}
    label={<code>/hooks/{hook.name}</code>}
    removal={api.triggers.removeHook({ params: { name: hook.name } })}
  >
    {hook.lastRunAt === null ? (
      "Not called yet"
    ) : (
      <>
        Last called <Time at={hook.lastRunAt} />
      </>
    )}
  </Row>
);

const TriggerList = (): VNode => {
  const loaded = useLoad(Effect.all([api.triggers.schedules(), api.triggers.hooks()]), { isLive: true });
  const list = { nameOf: useChatNames(), reload: loaded.reload };
  const [showsAll, setShowsAll] = useState(false);
  const [{ schedules: allSchedules }, { hooks: allHooks }] = loaded.value ?? [
    { schedules: [] },
    { hooks: [] },
  ];
  const schedules = showsAll ? allSchedules : newestOf(allSchedules);
  const hooks = showsAll ? allHooks : newestOf(allHooks);
  const older = allSchedules.length + allHooks.length - schedules.length - hooks.length;
  return (
    <>
      <div class="row">
        <Heading title="Triggers">What your bots do without a message from you.</Heading>
        <div class="row">
          <a class="button primary" href={hrefOf({ view: "triggers", step: "schedule" })}>
            Add a schedule
          </a>
          <a class="button" href={hrefOf({ view: "triggers", step: "hook" })}>
            Add a hook
          </a>
        </div>
      </div>
      <Progress of={loaded} />
      {loaded.value && (
        <ul class="card">
          {schedules.map((schedule) => (
            <ScheduleRow key={schedule.id} schedule={schedule} {...list} />
          ))}
          {hooks.map((hook) => (
            <HookRow key={`hook ${hook.id}`} hook={hook} {...list} />
          ))}
          {schedules.length + hooks.length === 0 && (
            <li>
              <Empty title="No schedules or hooks">
                A schedule gives a bot a prompt at set times. A hook does so when another service calls.
              </Empty>
            </li>
          )}
        </ul>
      )}
      {older > 0 && <Button onClick={() => setShowsAll(true)}>Show older ones ({older} more)</Button>}
    </>
  );
};

export const TriggersView = ({ step }: Route): VNode => {
  if (step === "schedule") return <ScheduleForm />;
  return step === "hook" ? <HookForm /> : <TriggerList />;
};
