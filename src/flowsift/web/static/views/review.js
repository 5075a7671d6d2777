import { get, known, post } from "../api.js";
import { button, field, fill, h, heading, muted, panel, select, table } from "../dom.js";
import { chip, flowCell } from "../flows.js";
import { clock, counted } from "../format.js";
import { attempt, saved } from "../notices.js";

const EVERY = "*";
const SOURCES = {
  hand: "on its card",
  audit: "in an audit",
  import: "imported",
  rule: "by a rule",
  conversation: "with its conversation",
};
let chosen = EVERY; // kept while the user looks at a flow and comes back

async function answers(body) {
  const list = h("div");
  async function load(shown = []) {
    const { count, rows } = await get("answers", {
      family: chosen === EVERY ? null : chosen.slice(1),
      start: shown.length,
    });
    const all = [...shown, ...rows];
    const cells = all.map(({ flow, label, note, source, time }) => [
      flowCell(flow),
      chip(label) || h("span.muted", source ? "skipped" : "none"),
      h("span.note", note),
      h("span.muted", time && clock(time), h("br"), SOURCES[source]),
    ]);
    fill(
      list,
      count
        ? table(["Flow", "Label", "Note", "Answered"], cells)
        : muted("No answers here. Rules and imports are under History."),
      all.length < count &&
        button(
          `Show more of ${counted(count, "answer")}`,
          attempt("Not loaded.", () => load(all)),
        ),
    );
  }
  const options = [
    [EVERY, "All answers"],
    ...known.tally.families.map(({ name }) => [`=${name}`, name]),
    ["=", "Skipped flows"],
  ];
  if (!options.some(([value]) => value === chosen)) chosen = EVERY;
  const onchange = attempt("Not loaded.", (event) => {
    chosen = event.target.value;
    return load();
  });
  await load();
  fill(body, h("div.row", field("Show", select(options, chosen, { onchange }))), list);
}

async function mistakes(body) {
  const { rows } = await get("mistakes");
  const cells = rows.map(({ flow, label, suggested }) => [
    flowCell(flow),
    chip(label),
    chip(suggested),
    h("a", { href: `#flow/${flow.id}` }, "Look again"),
  ]);
  fill(
    body,
    rows.length
      ? [
          muted("Similar flows have another label. Your answer may still be the right one."),
          table(["Flow", "Your label", "Similar flows", ""], cells),
        ]
      : muted("No label is contradicted by similar flows."),
  );
}

async function history(body) {
  const { steps } = await get("history");
  const undoing = (step) =>
    attempt("Not undone.", async () => {
      await post("history/undo", { step: step.number });
      saved(`Took back: ${step.text}`);
      await history(body);
    });
  const cells = steps.map((step) => [
    step.flow == null ? step.text : h("a", { href: `#flow/${step.flow}` }, step.text),
    step.count ? counted(step.count, "flow") : "",
    h("span.muted", clock(step.time)),
    h("div.row.end", button("Undo", undoing(step), ".small")),
  ]);
  fill(
    body,
    steps.length
      ? table(["Step", "Extent", "When", ""], cells)
      : muted("Nothing has been done yet."),
  );
}

const PARTS = {
  answers: ["Your answers", answers],
  mistakes: ["Possible mistakes", mistakes],
  history: ["History", history],
};

export async function review(root, signal, wanted) {
  const part = Object.hasOwn(PARTS, wanted) ? wanted : "answers";
  const body = panel(null);
  await PARTS[part][1](body);
  const tabs = Object.entries(PARTS).map(([name, [title]]) =>
    h("a", { href: `#review/${name}`, "aria-current": name === part && "true" }, title),
  );
  fill(
    root,
    h(
      "div.page",
      heading("Review", "Open a flow to see its card again, change its label or add a note."),
      h("div.tabs", tabs),
      body,
    ),
  );
}
