// The map of the pool, and families found against answers given.

import { svg } from "./dom.js";
import { colourOf } from "./flows.js";
import { counted } from "./format.js";

export function poolMap(points) {
  const [width, height, margin] = [700, 340, 14];
  const busiest = Math.log1p(Math.max(...points.map(({ flows }) => flows)));
  const place = ({ x, y }) => [
    margin + x * (width - 2 * margin),
    margin + y * (height - 2 * margin),
  ];

  function mark(point) {
    const { flow_id, flows, label, unexplored, unseen } = point;
    const [[cx, cy], colour] = [place(point), label ? colourOf(label) : "var(--muted)"];
    const style = { stroke: colour, fill: unexplored ? "transparent" : colour };
    const title = svg(
      "title",
      {},
      `${label ?? "no verdict yet"}: about ${counted(Math.round(flows), "flow")}${unexplored ? ", unexplored" : ""}`,
    );
    const shared = { style, "data-flow": flow_id };
    if (unseen)
      return svg("path", { ...shared, d: `M${cx} ${cy - 7}l7 7-7 7-7-7z`, class: "oddity" }, title);
    return svg(
      "circle",
      { ...shared, cx, cy, r: 2 + (6 * Math.log1p(flows) ** 2) / busiest ** 2 },
      title,
    );
  }

  const cross = (point) =>
    svg("path", { d: `M${place(point).join(" ")}m-3 0h6m-3-3v6`, class: "answered" });
  const onclick = ({ target }) =>
    target.dataset.flow && (location.hash = `flow/${target.dataset.flow}`);
  const largestFirst = points.toSorted(
    (one, other) => one.unseen - other.unseen || other.flows - one.flows,
  );
  return svg(
    "svg",
    {
      viewBox: `0 0 ${width} ${height}`,
      class: "map",
      role: "img",
      "aria-label": "Map of the traffic",
      onclick,
    },
    largestFirst.map(mark),
    points.filter(({ answered }) => answered).map(cross),
  );
}

/** A staircase that rises at each new family. A long last step means that few are left to find. */
export function discoveryChart(discoveries, answers) {
  const [width, height, left, bottom] = [420, 170, 26, 34];
  const x = (spent) => left + (spent / Math.max(answers, 1)) * (width - left - 14);
  const y = (found) => height - bottom - (found / discoveries.length) * (height - bottom - 12);
  const steps = discoveries.map(([, , spent], at) => `H${x(spent)}V${y(at + 1)}`).join("");
  const text = (at, level, anchor, words) =>
    svg("text", { x: at, y: level, "text-anchor": anchor }, `${words}`);
  const find = ([name, , spent], at) =>
    svg(
      "circle",
      { cx: x(spent), cy: y(at + 1), r: 5, style: { fill: colourOf(name) } },
      svg("title", {}, `${name}, at answer ${spent}`),
    );
  const summary = `${counted(discoveries.length, "family", "families")} in ${counted(answers, "answer")}`;
  return svg(
    "svg",
    { viewBox: `0 0 ${width} ${height}`, class: "chart", role: "img", "aria-label": summary },
    svg("path", { d: `M${left} 6V${y(0)}H${width - 8}`, class: "frame" }),
    svg("path", { d: `M${x(0)} ${y(0)}${steps}H${x(answers)}`, class: "line" }),
    discoveries.map(find),
    [0, discoveries.length].map((found) => text(left - 9, y(found) + 4, "end", found)),
    [0, answers].map((spent) => text(x(spent), y(0) + 16, "middle", spent)),
    text(
      width / 2,
      height - 6,
      "middle",
      `answers given; the latest family came at answer ${discoveries.at(-1)[2]}`,
    ),
  );
}
