import { get, post } from "../api.js";
import { openDesk } from "../desk.js";
import { button, field, fill, form, h, heading, muted, panel, select } from "../dom.js";
import { counted, number, percent } from "../format.js";
import { attempt } from "../notices.js";

const SIZES = [50, 100, 200, 400];

function estimate(title, meaning, { value, low, high }) {
  const place = (share) => `${100 * share}%`;
  const range = h(
    "div.range",
    { "aria-hidden": "true" },
    h("i", { style: { left: place(low), width: place(high - low) } }),
    value != null && h("b", { style: { left: place(value) } }),
  );
  return h(
    "div.stat",
    h("span.muted", title),
    h("strong", value == null ? "not known" : percent(value)),
    range,
    h("span", `likely between ${percent(low)} and ${percent(high)}`),
    h("span.muted", meaning),
  );
}

function report({
  number: which,
  drawn,
  counted: answered,
  skipped,
  labels,
  precision,
  false_alarms,
  recall,
}) {
  return panel(
    `Audit ${which}`,
    muted(
      `${number(answered)} of ${counted(drawn, "random flow")} answered, ${number(skipped)} skipped. The detector had ${counted(labels, "label")}. Ranges are 95% confidence intervals.`,
    ),
    h(
      "div.stats",
      estimate("Alerts that are real attacks", "Precision. Higher is better.", precision),
      estimate(
        "Benign flows that raise an alert",
        "False-alarm rate. Lower is better.",
        false_alarms,
      ),
      estimate("Attack flows that are caught", "Recall. Higher is better.", recall),
    ),
  );
}

function overview(root, reports, resume) {
  const size = select(
    SIZES.map((flows) => [flows, `${flows} flows`]),
    100,
  );
  const start = attempt("The audit did not start.", async () => {
    await post("audits", { size: Number(size.value) });
    await resume();
  });
  const waiting = reports.at(-1)?.pending;
  const next = waiting
    ? panel(
        "An audit is under way",
        h(
          "div.row",
          button(
            `Answer the last ${counted(waiting, "flow")}`,
            attempt("Not shown.", resume),
            ".primary",
          ),
        ),
      )
    : panel(
        "New audit",
        muted(
          "flowsift trains a detector now and draws flows at random, across its whole range of scores. You label them with no suggestions. More flows give narrower ranges.",
        ),
        form(
          start,
          h("div.row.bottom", field("Size", size), h("button.primary", "Start the audit")),
        ),
      );
  const about =
    "How good is the detector? The flows that you have labelled were picked for being hard, so only a random sample can tell.";
  const results = reports.toReversed().map(report);
  fill(root, h("div.page", heading("Audit", about), waiting ? [next, results] : [results, next]));
}

export async function audit(root, signal, part) {
  const { reports } = await get("audits");
  const resume = () => (location.hash = "audit/cards");
  if (part !== "cards" || !reports.at(-1)?.pending) return overview(root, reports, resume);

  const { drawn } = reports.at(-1);
  const [desk, bar] = [h("div"), h("div.bar")];
  function onChange({ pending }) {
    if (pending == null) return;
    const done = drawn - pending;
    fill(
      bar,
      h("strong", "Audit"),
      h("progress", { value: done, max: drawn, "aria-label": "Flows answered" }),
      muted(
        `${done} of ${drawn} random flows. Suggestions are hidden, so that they cannot sway you.`,
      ),
    );
  }
  const whenEmpty = () =>
    h(
      "div.page",
      panel(
        "The audit is complete",
        h("div.row", h("a.button.primary", { href: "#audit" }, "See the result")),
      ),
    );
  await openDesk(desk, signal, { mode: "audit", whenEmpty, onChange });
  fill(root, bar, desk);
}
