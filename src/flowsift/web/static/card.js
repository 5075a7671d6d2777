// The flow card: the evidence on one flow.

import { known } from "./api.js";
import { button, h, muted, stat, svg } from "./dom.js";
import { chip, details, endpoint, ends, flowLink, hasPorts, target } from "./flows.js";
import { counted, number, offset, percent } from "./format.js";

const section = (title, ...content) => h("section", h("h2", title), content);
const facts = (pairs) =>
  h(
    "dl",
    pairs.filter(([, value]) => value).map(([name, value]) => [h("dt", name), h("dd", value)]),
  );

const verdicts = (pairs) =>
  pairs.length
    ? h(
        "span.row",
        pairs.map(([name, flows]) => h("span", chip(name), ` × ${number(flows)}`)),
      )
    : h("span.muted", "none yet");

function head({ flow, measures, reason }) {
  const ported = hasPorts(flow);
  const who =
    flow.source || flow.destination
      ? [
          endpoint(flow.source, ported ? flow.source_port : null),
          h("span.port", " → "),
          target(flow),
        ]
      : `Flow ${flow.id}`;
  const tags = [
    flow.protocol,
    flow.protocol === "icmp" && flow.source_port && `type ${flow.source_port}`,
    !flow.destination && flow.port && `port ${flow.port}`,
    ...flow.tags,
  ];
  return [
    h(
      "header",
      h(
        "div",
        h("h1.mono", who),
        h(
          "div.row",
          flow.name && h("strong", h("bdi", flow.name)),
          tags.map((tag) => tag && h("bdi.tag", tag)),
          h("span.muted", flow.time),
        ),
      ),
      h(
        "div.measures",
        measures.map((measure) => stat(...measure)),
      ),
    ),
    reason && h("p.reason", h("strong", "Why this flow"), " ", reason),
  ];
}

function traits({ traits, surroundings, measures }) {
  const row = ({ title, value, remark, usual, rarity }) =>
    h(
      "li",
      h("span", h("bdi", title)),
      h("strong", h("bdi", value)),
      h(rarity <= 0.01 ? "span.rare" : "span.muted", remark),
      h("span.muted", h("bdi", usual)),
    );
  const content = traits.length
    ? h("ul.traits", traits.map(row))
    : muted(
        "Nothing stands out. That need not make it harmless: a flood makes its own values common.",
      );
  return h(
    "section.wide",
    h("h2", surroundings && measures.length ? "What is unusual" : "Most telling values"),
    content,
  );
}

function timeline({ timeline: bars, position }) {
  const tallest = Math.sqrt(Math.max(...bars));
  const bar = (flows, at) => {
    const height = flows ? 4 + (22 * Math.sqrt(flows)) / tallest : 1;
    const kind = at === position ? "here" : flows ? "busy" : "idle";
    return svg(
      "rect",
      { x: 10 * at, y: 26 - height, width: 8, height, class: kind },
      svg("title", {}, counted(flows, "flow")),
    );
  };
  const frame = {
    viewBox: `0 0 ${10 * bars.length} 26`,
    preserveAspectRatio: "none",
    class: "timeline",
  };
  return [
    svg(
      "svg",
      { ...frame, role: "img", "aria-label": "When the conversation was active" },
      bars.map(bar),
    ),
    h(
      "div.axis.muted",
      h("span", "start of the traffic"),
      h("span", h("i.dot"), " this flow"),
      h("span", "end of the traffic"),
    ),
  ];
}

function conversation({ surroundings: { conversation }, conversation_verdicts }) {
  const { flows, span, rhythm, position } = conversation;
  const share = flows / known.tally.flows;
  return section(
    "Conversation",
    facts([
      [
        "Size",
        flows === 1
          ? "only this flow"
          : [
              h("strong", counted(flows, "flow")),
              span && ` over ${span}`,
              share >= 0.01 && `, ${percent(share)} of all flows`,
            ],
      ],
      ["Rhythm", rhythm],
      ["Labels", flows > 1 && verdicts(conversation_verdicts)],
    ]),
    position != null && timeline(conversation),
  );
}

function destination({ flow, surroundings: { destination }, destination_verdicts }) {
  const { flows, sources, first_seen, other_ports, other_port_count } = destination;
  const more = other_port_count - other_ports.length;
  const ports =
    other_ports.map(([port]) => port).join(", ") + (more ? ` and ${number(more)} more` : "");
  return section(
    "Destination",
    facts([
      ["Name", flow.name && h("bdi", flow.name)],
      ["Traffic", `${counted(flows, "flow")} from ${counted(sources, "source")}`],
      ["First seen", first_seen],
      ["Other ports", ports || h("span.muted", "none")],
      ["Labels", verdicts(destination_verdicts)],
    ]),
  );
}

function activity({ flow, nearby, surroundings: { activity } }) {
  const row = ({ flow: other, label, relation }) =>
    h(
      other.id === flow.id ? "li.here" : "li",
      h("span.muted", other.id === flow.id ? "this flow" : offset(relation)),
      flowLink(other, target(other)),
      h("span.muted", { title: details(other) }, details(other)),
      h("span", chip(label)),
    );
  const { flows, destinations, ports } = activity;
  const summary = `${counted(flows, "flow")} to ${counted(destinations, "host")} on ${counted(ports, "port")} within a minute either side`;
  return h(
    "section.wide",
    h("h2", "The source, before and after", h("span", summary)),
    h("ul.related", nearby.map(row)),
  );
}

function nearest({ nearest }) {
  const row = ({ flow, label, relation }) =>
    h(
      "li",
      h("span.muted", relation),
      flowLink(flow, ends(flow)),
      h("span.muted", { title: details(flow) }, details(flow)),
      h("span", chip(label)),
    );
  const content = nearest.length
    ? h("ul.related", nearest.map(row))
    : muted("None yet. They appear as you label.");
  return h("section.wide", h("h2", "Most similar labelled flows"), content);
}

let fieldsOpen; // as the user last left them

function foot({ wireshark, fields, surroundings }, copyFilter) {
  const cells = fields.map(([name, value]) =>
    h("div", h("dt", h("bdi", name)), h("dd", h("bdi", value ?? "–"))),
  );
  return h(
    "footer",
    wireshark &&
      h(
        "div.filter",
        h("span.muted", "Wireshark"),
        h("code", wireshark),
        button(["Copy", h("kbd", "W")], copyFilter, ".small"),
      ),
    h(
      "details",
      { open: fieldsOpen ?? !surroundings, ontoggle: (event) => (fieldsOpen = event.target.open) },
      h("summary", `All ${counted(fields.length, "field")}`),
      h("dl.fields", cells),
    ),
  );
}

export function drawCard(card, copyFilter) {
  const around = card.surroundings;
  return h(
    "article.card",
    { "data-flow": card.flow.id, "aria-label": `Flow ${card.flow.id}` },
    head(card),
    h(
      "div.evidence",
      traits(card),
      around && [conversation(card), destination(card), around.activity && activity(card)],
      card.nearest && nearest(card),
    ),
    foot(card, copyFilter),
  );
}
