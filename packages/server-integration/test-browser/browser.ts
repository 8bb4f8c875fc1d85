/** A real Chromium on the real command. Everything made here ends with the test that made it. */
import { join } from "node:path";
import { startModelServer } from "@crumble/bots/testing/model-server";
import { startSimulator } from "@crumble/discord/testing/simulator";
import type { Locator, Page } from "playwright-core";
import { expect, onTestFinished } from "vitest";
import { installation } from "../test/support/process.ts";
import { launchChromium } from "./chromium.ts";

const SIZES = { phone: { width: 360, height: 740 }, desktop: { width: 1100, height: 760 } };

export const MARKUP = '<img src="x" onerror="document.title=1"><b>bold</b>';

export const startServers = async (options?: Parameters<typeof startSimulator>[0]) => {
  const [discord, model] = await Promise.all([startSimulator(options), startModelServer()]);
  onTestFinished(async () => void (await Promise.all([discord.stop(), model.close()])));
  return { discord, model };
};

export const see = (locator: Locator) => locator.waitFor();

/** Checks that the view fits every width. With SCREENSHOTS set to a folder, saves it there in both schemes. */
export const review = async (page: Page, name: string) => {
  const folder = process.env.SCREENSHOTS;
  for (const [size, viewport] of Object.entries(SIZES)) {
    await page.setViewportSize(viewport);
    expect(await page.evaluate(() => document.documentElement.scrollWidth), `${name} at ${size} width`).toBe(
      viewport.width,
    );
    if (!folder) continue;
    for (const colorScheme of ["dark", "light"] as const) {
      await page.emulateMedia({ colorScheme });
      await page.screenshot({
        path: join(folder, `${name}-${size}-${colorScheme}.png`),
        fullPage: true,
        animations: "disabled",
      });
    }
  }
};

export const openPage = async (gateway = installation()) => {
  const server = await gateway.serve();
  const { origin } = new URL(server.url);
  const browser = await launchChromium();
  onTestFinished(() => browser.close());
  const context = await browser.newContext({ viewport: SIZES.desktop, locale: "en-GB" });
  context.setDefaultTimeout(20_000);

  /** Console errors, uncaught errors and requests to other origins. */
  const faults: Array<string> = [];
  await context.route(
    (url) => url.origin !== origin,
    (route) => {
      faults.push(`Request to ${route.request().url()}`);
      return route.abort();
    },
  );
  const page = await context.newPage();
  page.on("pageerror", (error) => faults.push(String(error)));
  page.on("console", (message) => void (message.type() === "error" && faults.push(message.text())));

  return {
    gateway,
    server,
    page,
    faults,
    logIn: async () => {
      const link = (await gateway.succeed(["open"])).stdout.trim();
      await page.goto(link);
      await see(page.getByRole("button", { name: "Log out" }));
      return link;
    },
    field: (label: string) => page.getByLabel(label, { exact: true }),
    press: (name: string) => page.getByRole("button", { name, exact: true }).click(),
    follow: (name: string) => page.getByRole("link", { name, exact: true }).click(),
    heading: (name: string | RegExp) => see(page.getByRole("heading", { level: 1, name })),
    text: (text: string | RegExp) => see(page.getByText(text).first()),
  };
};
