import { get, known } from "../api.js";
import { discoveryChart, poolMap } from "../charts.js";
import { fill, h, heading, muted, panel, stat } from "../dom.js";
import { chip, flowCell } from "../flows.js";
import { number, percent } from "../format.js";

export async function progress(root) {
  const outlook = await get("progress");
  const {
    advice,
    ready,
    answers,
    discoveries,
    movement,
    unexplored,
    unseen_outliers,
    oddest,
    map,
  } = outlook;
  const next = h(
    "a.button.primary",
    { href: ready ? "#finish" : "#label" },
    ready ? "Train the detector" : "Label flows",
  );
  const legend = h(
    "div.row",
    known.tally.families.map(({ name }) => chip(name)),
    h("span.muted", "● explored"),
    h("span.muted", "○ unexplored"),
    h("span.muted", "◇ outlier not yet seen"),
    h("span.muted", "+ answered"),
  );
  fill(
    root,
    h(
      "div.page.broad",
      heading("Progress", "Whether more answers are still worth your time."),
      h(ready ? "div.advice.ready" : "div.advice", h("p", advice), next),
      h(
        "div.stats",
        stat("Answers given", number(answers), `${number(known.tally.skipped)} skipped`),
        stat(
          "Predictions changed",
          movement == null ? "–" : percent(movement),
          "by your latest answers",
        ),
        stat("Traffic unexplored", percent(unexplored), "unlike any labelled flow"),
        stat("Outliers not yet seen", number(unseen_outliers), "where rare attacks hide"),
      ),
      h(
        "div.columns",
        panel(
          "Map of the traffic",
          muted(
            "Similar flows lie close together, coloured by what flowsift would call them now. Click one to open it.",
          ),
          legend,
          poolMap(map),
        ),
        h(
          "div.stack",
          panel(
            "Families found",
            discoveries.length ? discoveryChart(discoveries, answers) : muted("None yet."),
          ),
          oddest.length > 0 &&
            panel(
              "Outliers not yet seen",
              oddest.map(({ flow }) => h("div", flowCell(flow))),
            ),
        ),
      ),
    ),
  );
}
