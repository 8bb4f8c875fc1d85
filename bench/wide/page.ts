/** The page in a real browser, on a small installation and on a full one. */
import { DatabaseSync } from "node:sqlite";
import { MAX_SCHEDULES } from "@crumble/gateway/limits";
import type { Browser, Page } from "playwright-core";
import { runToEnd, timed } from "../harness/child.ts";
import { command, databaseOf } from "../harness/product.ts";
import { figure, printTable, range, type Row } from "../harness/report.ts";
import type { Stage } from "../harness/stage.ts";
import { apiOf, askByApi } from "./api-client.ts";
import { markdownOf } from "./features.ts";
import { both, type Pair, type Part, sampledRow } from "./measure.ts";
import { copyRows, onEmptyAndFull } from "./seed.ts";

const ROWS = 100_000;
const SCHEDULES: Pair<number> = [10, MAX_SCHEDULES];
/** As many turns as the chat shows at once. */
const PAGE_OF_TURNS = 50;
const EACH_ANSWER: Pair<number> = [500, 10_000];
const ONE_ANSWER: Pair<number> = [1000, 100_000];

interface Visit {
  readonly stage: Stage;
  readonly page: Page;
  /** 0 for the small installation, and 1 for the full one. */
  readonly side: 0 | 1;
}

/** Waits until the last element that fits holds the text, and has been drawn. Playwright's own waits look too seldom. */
const drawn = ({ stage, page }: Visit, selector: string, text = ""): Promise<unknown> =>
  stage.child.expect(
    `show ${selector}`,
    page.evaluate(`new Promise((resolve) => {
      const look = () => [...document.querySelectorAll(${JSON.stringify(selector)})].at(-1)
        ?.textContent.includes(${JSON.stringify(text)}) ? setTimeout(resolve) : requestAnimationFrame(look);
      requestAnimationFrame(look);
    })`),
  );

const visit = async (browser: Browser, stage: Stage, side: 0 | 1): Promise<Visit> => {
  await runToEnd(
    command(stage, "schedule", "add", "discord", "--at", "2999-01-01T09:00Z"),
    "Sum up the day.",
  );
  {
    using database = new DatabaseSync(databaseOf(stage));
    copyRows(database, "schedules", SCHEDULES[side] - 1, { id: "id + n" });
  }
  await stage.start();
  const page = await browser.newPage();
  await page.goto(await runToEnd(command(stage, "open")));
  await page.getByRole("button", { name: "Log out" }).waitFor();
  return { stage, page, side };
};

const firstLoad = async (one: Visit): Promise<number> => {
  const { origin } = new URL(one.page.url());
  const session = await one.page.context().newCDPSession(one.page);
  await one.page.goto("about:blank");
  await session.send("Network.clearBrowserCache");
  return timed(() => one.page.goto(origin, { waitUntil: "commit" }).then(() => drawn(one, "main h1")));
};

/** From another view, so that this one loads and draws everything afresh. */
const opening =
  (view: string, selector: string) =>
  async (one: Visit): Promise<number> => {
    const go = (to: string): Promise<unknown> => one.page.evaluate(`location.hash = "view=${to}"`);
    await go("bots");
    await drawn(one, "main h1", "Bots");
    return timed(() => go(view).then(() => drawn(one, selector)));
  };

let asked = 0;

const askOnPage = async (one: Visit): Promise<number> => {
  const end = `End ${++asked}.`;
  one.stage.model.script(markdownOf(ONE_ANSWER[one.side]) + end);
  await one.page.getByRole("textbox", { name: /^Message to/ }).fill("Hello");
  return timed(() =>
    one.page.keyboard.press("Enter").then(() => drawn(one, ".turn:last-of-type .markdown", end)),
  );
};

export const page: Part = ({ rounds }) =>
  onEmptyAndFull({ receipts: ROWS, turns: ROWS }, async ([small, full]) => {
    // Playwright takes a while to load, and no other part needs it.
    const { launchChromium } = await import("../../packages/server-integration/test-browser/chromium.ts");
    await using browser = await launchChromium();
    const visits = [await visit(browser, small, 0), await visit(browser, full, 1)] as const;
    const rows: Array<Row> = [];
    const add = async (label: string, sample: (one: Visit) => Promise<number>): Promise<void> =>
      void rows.push(
        await sampledRow(
          label,
          rounds,
          both(visits, (one) => () => sample(one)),
        ),
      );
    const sizes = (pair: Pair<number>): string => both(pair, figure).join(" and ");
    const openChat = opening("chat", ".markdown");

    await add("First load, with nothing cached", firstLoad);
    await add("Messages", opening("messages", "li.message"));
    await add(`Triggers, with ${sizes(SCHEDULES)} schedules`, opening("triggers", "p.prompt"));
    await add("Chat", openChat);
    await add(`A question, until its answer of ${sizes(ONE_ANSWER)} characters of Markdown shows`, askOnPage);
    for (const one of visits) {
      await opening("bots", "main h1")(one);
      const api = await apiOf(one.stage);
      one.stage.model.reply = () => markdownOf(EACH_ANSWER[one.side]);
      for (const _ of range(PAGE_OF_TURNS)) await askByApi(api, "Hello");
    }
    await add(
      `Chat, with ${PAGE_OF_TURNS} answers of ${sizes(EACH_ANSWER)} characters of Markdown`,
      openChat,
    );
    printTable(
      "The page, in Chromium",
      ["Median, ms", "Small", "Large", "Ratio"],
      rows,
      `The large installation has ${figure(ROWS)} receipts and as many transcript entries, and the small one only a few. A view is timed until it has been drawn.`,
    );
  });
