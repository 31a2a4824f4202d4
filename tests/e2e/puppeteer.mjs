// Drives a session with Puppeteer, and prints what it saw as JSON. test_cdp.py runs it.
import puppeteer from "puppeteer-core";

const [browserWSEndpoint, url, upload] = process.argv.slice(2);
const seen = {};

let browser = await puppeteer.connect({ browserWSEndpoint, defaultViewport: null });
const context = await browser.createBrowserContext();
const page = await context.newPage();

await page.setRequestInterception(true);
page.on("request", (request) =>
  request.url().endsWith("/mocked") ? request.respond({ body: "mock" }) : request.continue(),
);
await page.goto(url);
seen.mocked = await page.evaluate(async () => (await fetch("/mocked")).text());

const frame = await page.waitForFrame((each) => each.url().includes("other.test"));
seen.frame = await frame.$eval("p", (element) => element.textContent);

await (await page.$("input")).uploadFile(upload);
seen.upload = await page.$eval("input", (input) => input.files[0].text());

const opened = new Promise((resolve) => page.once("popup", resolve));
await page.click("button");
const popup = await opened;
seen.popup = await (await popup.waitForSelector("p")).evaluate((element) => element.textContent);
seen.large = (await page.evaluate((text) => text + text, "x".repeat(2 << 20))).length;
await browser.disconnect();

browser = await puppeteer.connect({ browserWSEndpoint, defaultViewport: null });
const [, again] = browser.browserContexts();
seen.pages = (await again.pages()).length;
await again.close();
await browser.disconnect();

console.log(JSON.stringify(seen));
