// Opens a real HTML report from disk, as its reader would. `run` sets LOGTRIAGE and CHROMIUM.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { after, test } from "node:test";
import { fileURLToPath } from "node:url";
import { chromium } from "playwright-core";

/** @typedef {import("playwright-core").Page} Page */

const MARKUP = '</pre><img src=x onerror="document.title=1"><script>document.title=1</script>';
const LEDGER_LOG = "bundle/namespaces/books/pods/ledger-0/ledger/ledger/logs/current.log";
const OPEN_BELTS = 15;
const RECOVERED_BELTS = 20;
const output = new URL("screenshots/", import.meta.url);
const signatures = fileURLToPath(new URL("signatures.toml", import.meta.url));
mkdirSync(output, { recursive: true });

/**
 * What a program writes in each minute from 10:10 to 10:29. A message that starts with "!" is an error.
 * @param {(minute: number) => string[]} messages
 */
function log(messages) {
  let text = "";
  for (let minute = 10; minute < 30; minute++) {
    for (const message of messages(minute)) {
      const header = `${message.startsWith("!") ? "E" : "I"}0301 10:${minute}:00.000001 1 books.go:12]`;
      text += `2026-03-01T10:${minute}:00Z ${header} ${message.replace(/^!/, "")}\n`;
    }
  }
  return text;
}

const ledger = (/** @type {number} */ minute) => [
  `opening the books ${MARKUP} token=marzipan`,
  ...(minute < 15 ? [] : [`!ledger "north" is locked by another writer ${MARKUP} password=swordfish`]),
  "closing the books",
];
const invoices = (/** @type {number} */ minute) =>
  minute < 15 ? ["posted"] : ['!invoice was queued instead of posted: ledger "north" is busy'];
const belts = (/** @type {number} */ minute) => [
  ...Array.from({ length: OPEN_BELTS }, (_, belt) => `!belt "open${belt}" has stopped`),
  ...Array.from({ length: RECOVERED_BELTS }, (_, belt) => `${minute < 20 ? "!" : ""}belt "past${belt}" ${minute < 20 ? "has stopped" : "is moving"}`),
];

/**
 * Writes the report of some files, or else of standard input.
 * @param {string} name @param {Record<string, string> | string} input
 */
function report(name, input) {
  const cwd = mkdtempSync(join(tmpdir(), "logtriage-"));
  const isPiped = typeof input === "string";
  for (const [path, text] of isPiped ? [] : Object.entries(input)) {
    mkdirSync(dirname(join(cwd, path)), { recursive: true });
    writeFileSync(join(cwd, path), text);
  }
  const options = ["-o", "html", "--fail-on", "never", "--signatures", signatures, isPiped ? "-" : "bundle"];
  const url = new URL(`${name}.html`, output);
  writeFileSync(url, execFileSync(process.env.LOGTRIAGE ?? "logtriage", options, { cwd, input: isPiped ? input : "" }));
  rmSync(cwd, { recursive: true });
  return url.href;
}

const single = report("single", {
  [LEDGER_LOG]: log(ledger),
  "bundle/namespaces/books/pods/invoicer-0/app/app/logs/current.log": log(invoices),
});
const crowded = report(
  "crowded",
  log((minute) => [...ledger(minute), ...belts(minute), ...(minute === 12 ? ["!the till drawer is ajar"] : [])]),
);
const piped = report("piped", log(() => ['!belt "b7" has stopped in namespace "depot"']));

const browser = await chromium.launch({ executablePath: process.env.CHROMIUM, args: ["--disable-gpu", "--disable-quic"] });
after(() => browser.close());

/**
 * Opens a report, and fails if it logs an error or asks for anything.
 * @param {string} url
 * @param {import("playwright-core").BrowserContextOptions} settings
 * @param {(page: Page) => Promise<void>} use
 */
async function withReport(url, settings, use) {
  const context = await browser.newContext({ viewport: { width: 1280, height: 800 }, ...settings });
  const page = await context.newPage();
  /** @type {string[]} */
  const problems = [];
  page.on("pageerror", (error) => problems.push(error.message));
  page.on("console", (message) => message.type() === "error" && problems.push(message.text()));
  page.on("request", (request) => !url.startsWith(request.url()) && problems.push(request.url()));
  await page.goto(url);
  await use(page);
  await context.close();
  assert.deepEqual(problems, []);
}

const CLIPBOARD = { permissions: ["clipboard-read", "clipboard-write"] };

/** @param {Page} page */
const background = (page) => page.evaluate(() => getComputedStyle(document.body).backgroundColor);

/** @param {Page} page @param {string} name */
const screenshot = (page, name) => page.screenshot({ path: fileURLToPath(new URL(`${name}.png`, output)) });

/** @param {import("playwright-core").Locator} locator */
const isInView = (locator) =>
  locator.evaluate((element) => {
    const box = element.getBoundingClientRect();
    return element.checkVisibility() && box.top >= 0 && box.bottom <= innerHeight && box.right <= innerWidth;
  });

/** @param {Page} page @param {import("playwright-core").Locator} button */
async function copied(page, button) {
  await button.click();
  await page.getByRole("button", { name: "Copied" }).waitFor();
  return page.evaluate(() => navigator.clipboard.readText());
}

test("the first screen says what, where, since when and what to run, even without scripts", () =>
  withReport(single, { javaScriptEnabled: false }, async (page) => {
    assert.match(await page.title(), /^The ledger is locked/);
    assert.equal(await page.locator("table").count(), 0);
    const parts = [page.locator("h2").first(), page.locator("dd", { hasText: "books/ledger" })];
    parts.push(page.locator("dd", { hasText: "since 10:15:00" }), page.locator(".command").first());
    for (const box of await Promise.all(parts.map((part) => part.boundingBox()))) {
      assert.ok(box && box.y + box.height <= 800);
    }
    assert.match(await page.locator(".tree").innerText(), /Invoices are piling up/);
    assert.match(await page.locator(".danger").innerText(), /unsaved entries/);
  }));

test("the pictures show when errors began, and the path from the cause", () =>
  withReport(single, {}, async (page) => {
    const [bar, mark] = await Promise.all(
      ["#activity .errors rect", "#activity .moment"].map((selector) => page.locator(selector).first().boundingBox()),
    );
    assert.ok(bar && mark && bar.x > 250 && Math.abs(bar.x - mark.x) < 30, JSON.stringify([bar, mark]));
    assert.match((await page.locator(".stop strong").allInnerTexts()).join(" > "), /books\/ledger.* > .*books\/invoicer/);
  }));

test("evidence has its time, the lines around it and a whole path to copy", () =>
  withReport(single, CLIPBOARD, async (page) => {
    const evidence = page.locator(".incident figure").first();
    assert.equal(await evidence.locator(".time").innerText(), "10:15:00");
    assert.match(await evidence.locator("pre mark").innerText(), /is locked by another writer/);
    assert.match(await evidence.locator(".lines").innerText(), /opening the books.*\nledger "north".*\nclosing the books/);
    assert.equal(await copied(page, evidence.getByRole("button")), `${LEDGER_LOG}:12`);
  }));

test("markup in a log stays text, and secrets are masked", () =>
  withReport(single, {}, async (page) => {
    await page.getByLabel("Filter").fill("<img src=x");
    assert.ok((await page.locator(".incident pre", { hasText: "another writer" }).first().innerText()).includes(MARKUP));
    assert.ok((await page.locator(".around", { hasText: "opening" }).first().innerText()).includes(MARKUP));
    assert.equal(await page.locator("img").count(), 0);
    assert.match(await page.title(), /logtriage/);
    assert.doesNotMatch(await page.content(), /swordfish|marzipan/);
  }));

/** @param {Page} page */
async function showsIncident28(page) {
  const incident = page.locator(".incident.marked[open]");
  assert.match(await incident.locator("h2").innerText(), /^28\. A conveyor belt had stopped/);
  assert.ok(await isInView(incident.locator(".command")));
  await page.locator(".marked > summary:focus").waitFor();
}

test("an address opens, marks and focuses its incident, by number or by key", async () => {
  let link = "";
  await withReport(`${crowded}#incident-28`, {}, async (page) => {
    await showsIncident28(page);
    link = (await page.locator(".marked > p a").getAttribute("href")) ?? "";
  });
  assert.match(link, /^#incident-[0-9a-f]{12}$/);
  await withReport(crowded + link, {}, showsIncident28);
});

test("every open incident is listed, and the keyboard follows a row to its incident", () =>
  withReport(crowded, {}, async (page) => {
    const rows = page.locator("#overview tbody tr:visible");
    assert.equal(await rows.count(), OPEN_BELTS + 1);
    assert.equal(await page.locator("main > .incident:visible").count(), OPEN_BELTS + 1);
    await screenshot(page, "crowded");
    await rows.last().getByRole("link").press("Enter");
    assert.match(await page.locator(".incident[open] > summary:focus").innerText(), new RegExp(`^${OPEN_BELTS + 1}\\.`));
  }));

test("the filter opens and highlights a match in a folded group, and folds it again", () =>
  withReport(crowded, {}, async (page) => {
    const unfolded = () => page.locator("details[open]").count();
    const atFirst = await unfolded();
    await page.getByLabel("Filter").fill("BELT past13 has Restart");
    assert.ok(await page.locator(".recovered > p mark.found", { hasText: "past13" }).isVisible());
    await page.getByLabel("Filter").fill("till DRAWER");
    assert.ok(await page.locator(".entry mark.found", { hasText: "drawer" }).first().isVisible());
    await page.getByLabel("Filter").fill("ledgerctl");
    assert.match(await page.getByRole("status").innerText(), /^1 of \d+ entries match/);
    assert.equal(await page.locator(".incident:visible, #overview tbody tr:visible").count(), 2);
    await page.getByLabel("Filter").fill("");
    assert.deepEqual([await unfolded(), await page.locator("mark.found").count()], [atFirst, 0]);
  }));

test("printing shows every incident in full", async () => {
  const all = OPEN_BELTS + RECOVERED_BELTS + 1;
  await withReport(crowded, {}, async (page) => {
    await page.evaluate(() => dispatchEvent(new Event("beforeprint")));
    assert.equal(await page.locator(".incident > p:visible").count(), all);
  });
  await withReport(crowded, { javaScriptEnabled: false }, async (page) => {
    await page.emulateMedia({ media: "print" });
    assert.equal((await page.locator("main").innerText()).match(/Restart it\./g)?.length, all - 1);
  });
});

test("a phone shows start times and whole commands", () =>
  withReport(crowded, { viewport: { width: 390, height: 800 } }, async (page) => {
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 390);
    assert.ok(await isInView(page.locator("td.since", { hasText: "10:15:00" })));
    const command = page.locator(".command pre", { hasText: "beltctl" }).first();
    assert.ok(await command.evaluate((pre) => pre.scrollWidth <= pre.clientWidth && pre.clientHeight > 40));
    await screenshot(page, "phone");
  }));

test("a placeholder stands out, is filled where the evidence has it, and is copied as it is", () =>
  withReport(piped, CLIPBOARD, async (page) => {
    assert.deepEqual(await page.locator(".command var").allInnerTexts(), ["<pod>", "<speed>"]);
    const colour = await page.locator("var").first().evaluate((element) => getComputedStyle(element).backgroundColor);
    assert.notEqual(colour, "rgba(0, 0, 0, 0)");
    const command = await copied(page, page.locator(".command button"));
    assert.equal(command, "kubectl -n depot exec <pod> -- beltctl restart b7 --speed <speed>");
  }));

test("the theme follows the system, and the button switches it", () =>
  withReport(single, { colorScheme: "light" }, async (page) => {
    const light = await background(page);
    await screenshot(page, "light");
    await page.emulateMedia({ colorScheme: "dark" });
    assert.notEqual(await background(page), light);
    await screenshot(page, "dark");
    await page.getByRole("button", { name: "Light / dark" }).click();
    assert.equal(await background(page), light);
  }));
