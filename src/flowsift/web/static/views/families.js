import { known, post } from "../api.js";
import { button, field, fill, h, heading, muted, panel, select, table } from "../dom.js";
import { LONGEST_NAME, chip } from "../flows.js";
import { number } from "../format.js";
import { askText, attempt, dialog, saved } from "../notices.js";

export function families(root) {
  async function change(path, body, text) {
    await post(`families/${path}`, body);
    saved(text, h("a", { href: "#review/history" }, "Undo under History"));
    families(root);
  }

  async function rename({ name }) {
    const attributes = { value: name, required: true, maxlength: LONGEST_NAME };
    const new_name = await askText("Rename a family", "New name", "Rename", attributes);
    if (new_name && new_name !== name)
      await change("rename", { name, new_name }, `Renamed ${name} to ${new_name}`);
  }

  async function merge({ name }) {
    const others = known.tally.families.filter((family) => family.name !== name);
    const into = select(others.map((family) => [family.name, family.name]));
    const content = [
      h("p", "Every flow labelled ", chip(name), " joins the family that you choose."),
      field("Merge into", into),
    ];
    if (await dialog("Merge families", content, "Merge")) {
      await change("merge", { name, into: into.value }, `Merged ${name} into ${into.value}`);
    }
  }

  const mark = ({ name, benign }) =>
    change("mark", { name, benign: !benign }, `${name} is ${benign ? "an attack" : "benign"}`);

  const all = known.tally.families;
  const rows = all.map((family) => {
    const action = (text, work) =>
      button(
        text,
        attempt("Not saved.", () => work(family)),
        ".small",
      );
    return [
      chip(family.name),
      family.benign ? "Benign" : "Attack: raises alerts",
      number(family.flows),
      h(
        "div.row.end",
        family.name !== known.tally.plain_benign &&
          action(family.benign ? "Mark as attack" : "Mark as benign", mark),
        action("Rename", rename),
        all.length > 1 && action("Merge", merge),
      ),
    ];
  });
  fill(
    root,
    h(
      "div.page",
      heading(
        "Families",
        "The kinds of traffic that you have named. Mark a harmless one, such as a backup job, as benign, and it raises no alerts.",
      ),
      panel(
        null,
        rows.length
          ? table(["Family", "Kind", "Labelled flows", ""], rows)
          : muted("None yet. Press N on a card to name one."),
      ),
    ),
  );
}
