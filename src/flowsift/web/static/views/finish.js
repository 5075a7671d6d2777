import { address, get, known, post } from "../api.js";
import { field, fill, form, h, heading, muted, panel, select, stat, table } from "../dom.js";
import { chip, flowCell } from "../flows.js";
import { counted, number, percent } from "../format.js";
import { attempt } from "../notices.js";

const FALSE_ALARMS = [
  [0.001, "1 in 1,000 benign flows: quiet"],
  [0.01, "1 in 100 benign flows"],
  [0.05, "1 in 20 benign flows: watchful"],
];
let allowed = 0.01;

function downloads({ files }) {
  const [model, devices] = files;
  const link = (kind, path, text) =>
    h(`a.button${kind}`, { href: address(path), download: true }, text);
  return panel(
    "Download",
    h(
      "div.row",
      link(
        ".primary",
        `detector/${model.name}`,
        `Detector (${number(Math.ceil(model.bytes / 1000))} kB)`,
      ),
      devices && link("", `detector/${devices.name}`, "Known devices"),
      link("", "answers.csv", "Your answers (CSV)"),
    ),
    devices &&
      muted(
        `Keep ${devices.name} beside ${model.name}, so that a new device is not taken for an attack. It lists your local addresses; the detector holds none.`,
      ),
    h("code", `flowsift detect ${model.name} FILE`),
  );
}

function results(detector) {
  const { current, labels, alerts, expected, top_alerts } = detector;
  const cells = top_alerts.map(({ verdict, flows, score, flow }) => [
    chip(verdict) || h("span.rare", "unfamiliar traffic"),
    number(flows),
    score.toFixed(2),
    flowCell(flow),
  ]);
  return [
    !current &&
      h(
        "div.advice",
        h(
          "p",
          "The labels have changed since this detector was trained. Train again before you download it.",
        ),
      ),
    expected?.low > expected?.budget &&
      h(
        "div.advice",
        h(
          "p",
          "More false alarms are expected than you allowed. Label more flows, and look for mistakes under Review.",
        ),
      ),
    h(
      "div.stats",
      stat(
        "Trained on",
        counted(labels, "label"),
        counted(known.tally.families.length, "family", "families"),
      ),
      stat(
        "Alerts in this traffic",
        number(alerts),
        `${percent(alerts / known.tally.flows)} of all flows`,
      ),
      expected &&
        stat("False alarms expected", percent(expected.false_alarms), [
          `${percent(expected.low)} to ${percent(expected.high)} of benign flows. `,
          h("a", { href: "#audit" }, "An audit"),
          " measures it.",
        ]),
    ),
    downloads(detector),
    panel(
      "Top alerts",
      cells.length
        ? [
            muted(
              "Alerts of one kind from one source share a row. If one is wrong, open it, label it and train again.",
            ),
            table(["Verdict", "Flows", "Score", "Most suspicious flow"], cells),
          ]
        : muted("The detector finds nothing suspicious in this traffic."),
    ),
  ];
}

function draw(root, { detector }) {
  const rate = select(FALSE_ALARMS, allowed);
  const train = attempt("Not trained.", async () => {
    allowed = Number(rate.value);
    draw(root, await post("detector", { false_alarms: allowed }));
  });
  const controls = h(
    "div.row.bottom",
    field("False alarms to allow", rate),
    h("button.primary", detector ? "Train again" : "Train the detector"),
  );
  const about =
    "Train a detector on your labels, see what it finds, and take it with you. You can label more and train again at any time.";
  fill(
    root,
    h(
      "div.page",
      heading("Finish", about),
      panel(null, form(train, controls)),
      detector && results(detector),
    ),
  );
}

export const finish = async (root) => draw(root, await get("detector"));
