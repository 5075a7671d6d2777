// Starts the page, and shows the view that the address's fragment names.

import { get, known } from "./api.js";
import { fill, h } from "./dom.js";
import { showHelp } from "./help.js";
import { clearProblem, say, showProblem } from "./notices.js";
import { audit } from "./views/audit.js";
import { families } from "./views/families.js";
import { find } from "./views/find.js";
import { finish } from "./views/finish.js";
import { importing } from "./views/import.js";
import { flow, label } from "./views/label.js";
import { progress } from "./views/progress.js";
import { review } from "./views/review.js";

const VIEWS = { label, flow, find, import: importing, families, review, progress, audit, finish };
const main = document.getElementById("view");
let leaving = new AbortController();

async function route() {
  const [wanted, argument] = location.hash.slice(1).split("/");
  const name = Object.hasOwn(VIEWS, wanted) ? wanted : "label";
  leaving.abort();
  const { signal } = (leaving = new AbortController());
  for (const link of document.querySelectorAll("nav a"))
    link.ariaCurrent = link.hash === `#${name}` ? "page" : null;
  document.querySelector("dialog")?.close();
  clearProblem();
  say();
  const root = h("div", h("p.waiting", "Reading the flows…"));
  fill(main, root).focus({ preventScroll: true });
  try {
    Object.assign(known, await get("workspace"));
    document.getElementById("workspace").textContent = known.name;
    document.title = `${known.name} · flowsift`;
    await VIEWS[name](root, signal, argument);
  } catch (error) {
    fill(root);
    if (!signal.aborted) showProblem("This view could not be shown.", error);
  }
}

const page = document.documentElement;
page.style.colorScheme = localStorage.theme ?? "";
document.getElementById("theme").addEventListener("click", () => {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  page.style.colorScheme = localStorage.theme =
    (localStorage.theme ?? system) === "dark" ? "light" : "dark";
});
document.getElementById("help").addEventListener("click", showHelp);
document.addEventListener("keydown", (event) => {
  if (event.key === "?" && !event.target.matches("input") && !document.querySelector("dialog"))
    showHelp();
});
addEventListener("hashchange", route);
route();
