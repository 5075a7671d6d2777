// Flows and labels as every view shows them.

import { known } from "./api.js";
import { h } from "./dom.js";
import { counted } from "./format.js";

const FAMILY_COLOURS = 7;
export const LONGEST_NAME = 80;

const isPlain = ({ name }) =>
  name === known.tally.plain_benign || name.toLowerCase() === known.unknown_family;

/** The families other than "benign" and "attack", which have keys of their own. */
export const namedFamilies = () => known.tally.families.filter((family) => !isPlain(family));

export function colourOf(name) {
  const named = known.tally.families.find((family) => family.name === name);
  if (named?.benign ?? name === "benign") return "var(--benign)";
  const at = namedFamilies()
    .filter(({ benign }) => !benign)
    .indexOf(named);
  return at < 0 ? "var(--attack)" : `var(--family-${at % FAMILY_COLOURS})`;
}

export const dot = (name) => h("i.dot", { style: { background: colourOf(name) } });

export const chip = (name) => name && h("span.chip", { title: name }, dot(name), h("bdi", name));

export function familyList() {
  const names = new Set([
    known.tally.plain_benign,
    known.unknown_family,
    ...namedFamilies().map(({ name }) => name),
  ]);
  return h(
    "datalist",
    { id: "family-names" },
    [...names].map((value) => h("option", { value })),
  );
}

export const familyInput = {
  list: "family-names",
  required: true,
  pattern: ".*\\S.*",
  maxlength: LONGEST_NAME,
};

/** ICMP has no ports: sensors write its type and code in their place. */
export const hasPorts = (flow) => !["icmp", "arp"].includes(flow.protocol);

export function endpoint(host, port) {
  if (port == null) return h("bdi", host ?? "?");
  return h("bdi", host?.includes(":") ? `[${host}]` : (host ?? "?"), h("span.port", `:${port}`));
}

export const target = (flow) => endpoint(flow.destination, hasPorts(flow) ? flow.port : null);

export const ends = (flow) =>
  flow.source || flow.destination
    ? [endpoint(flow.source), " → ", target(flow)]
    : `Flow ${flow.id}`;

export const details = (flow) =>
  [flow.protocol, ...flow.tags, flow.sizes].filter(Boolean).join(" · ");

export const flowLink = (flow, text = ends(flow)) =>
  h("a.mono", { href: `#flow/${flow.id}` }, text);

export const flowCell = (flow) => [
  flowLink(flow),
  h("div.muted", [flow.time, flow.name, details(flow)].filter(Boolean).join(" · ")),
];

/** What a rule or an import will do, for a person to agree to. */
export function effects({ added, corrected, repeated, skipped, kept, new_classes }, unmatched) {
  const lines = [
    added
      ? `${counted(added, "flow")} will get a first label.`
      : !corrected && "No label will change.",
    corrected && `${counted(corrected, "flow")} will change label.`,
    repeated && `${counted(repeated, "flow has", "flows have")} this label already.`,
    skipped && `${counted(skipped, "flow")} will be skipped.`,
    kept && `${counted(kept, "flow")} will keep an earlier, more direct answer.`,
    unmatched && `${counted(unmatched, "row")} matching no flow will be left out.`,
    new_classes.length &&
      `New families: ${new_classes.slice(0, 12).join(", ")}${new_classes[12] ? ", …" : "."}`,
    new_classes.length && "If one is harmless, check that Families lists it as benign.",
  ];
  return h(
    "ul",
    lines.filter(Boolean).map((line) => h("li", line)),
  );
}
