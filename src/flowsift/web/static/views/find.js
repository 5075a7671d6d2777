import { known, post } from "../api.js";
import { field, fill, form, h, heading, muted, panel, select, table } from "../dom.js";
import { chip, effects, familyInput, familyList, flowCell } from "../flows.js";
import { counted } from "../format.js";
import { attempt, dialog, savedStep } from "../notices.js";

const FIELDS = {
  src_ip: ["Source", "10.0.0.5 or 10.0.0.0/24"],
  dst_ip: ["Destination", "address or network"],
  host: ["Either end", "address or network"],
  proto: ["Protocol", "tcp"],
  dst_port: ["Destination port", "23, 8000-8100"],
  src_port: ["Source port", ""],
  since: ["From (UTC)", "2025-03-03 14:00"],
  until: ["Until (UTC)", "2025-03-03 15:30"],
};
let latest = null; // kept while the user looks at a flow and comes back

function ruleForm(where, count, refresh) {
  const name = h("input", {
    ...familyInput,
    placeholder: "benign, or a family",
    autocomplete: "off",
  });
  const apply = attempt("Not saved.", async () => {
    const rule = { where, name: name.value };
    const preview = await post("rule", { ...rule, preview: true });
    const content = [
      effects(preview.receipt),
      muted("A rule never outweighs the flows that you judge one by one. One step undoes it."),
    ];
    if (!(await dialog(`Label as ${rule.name}?`, content, "Apply the rule"))) return;
    const { receipt } = await post("rule", { ...rule, preview: false });
    savedStep(
      [`${counted(receipt.added + receipt.corrected, "flow")} as `, chip(rule.name)],
      receipt.step,
      refresh,
    );
    await refresh();
  });
  return form(
    apply,
    h(
      "div.row.bottom",
      field(`Label ${count > 1 ? "all of them" : "it"} as`, name),
      familyList(),
      h("button", "Preview the rule…"),
    ),
  );
}

export async function find(root) {
  const results = h("div");
  const names = Object.keys(FIELDS).filter((name) => known.search_fields.includes(name));
  const inputs = names.map((name) =>
    h("input", { name, placeholder: FIELDS[name][1], value: latest?.[name], autocomplete: "off" }),
  );
  const [lastColumn, lastValue] = Object.entries(latest?.equals ?? {})[0] ?? [];
  const columns = known.columns
    .filter(({ role }) => role !== "label")
    .map(({ name }) => [name, name]);
  const column = select([["", "–"], ...columns], lastColumn);
  const value = h("input", { value: lastValue, autocomplete: "off" });

  async function search(where) {
    fill(results);
    const { count, rows } = await post("search", { where });
    latest = where;
    const cells = rows.map(({ flow, label }) => [flowCell(flow), chip(label)]);
    const content = [
      ruleForm(where, count, () => search(where)),
      table(["Flow", "Label"], cells),
      count > rows.length && muted(`These are the first ${rows.length}.`),
    ];
    fill(results, panel(`${counted(count, "flow")} found`, count > 0 && content));
  }

  const submit = attempt("The search failed.", () => {
    if (value.value && !column.value)
      throw new Error(`Choose the column that should equal “${value.value}”.`);
    const where = Object.fromEntries(inputs.map((input) => [input.name, input.value]));
    return search({ ...where, equals: column.value ? { [column.value]: value.value } : {} });
  });
  const fields = [
    ...inputs.map((input) => field(FIELDS[input.name][0], input)),
    field("Any column", column),
    field("equals", value),
  ];
  fill(
    root,
    h(
      "div.page",
      heading(
        "Search & rules",
        "Find a flow and label it, or label all that match. Fields left blank match anything.",
      ),
      panel(
        null,
        form(submit, h("div.fields-grid", fields, h("div", h("button.primary", "Search")))),
      ),
      results,
    ),
  );
  if (latest) await search(latest);
}
