import { known, post, upload } from "../api.js";
import { field, fill, form, h, heading, muted, panel, select } from "../dom.js";
import { effects } from "../flows.js";
import { counted } from "../format.js";
import { attempt, dialog, savedStep } from "../notices.js";

const MOST_BYTES = 512 * 2 ** 20;

/** `send(preview)` makes the request: first to count, and then, if the user agrees, to save. */
const importer = (send) =>
  attempt("Not imported.", async () => {
    const preview = await send(true);
    const matched = preview.matched_on.length
      ? `Rows were matched on ${preview.matched_on.join(", ")}. `
      : "";
    const content = [
      effects(preview.receipt, preview.unmatched),
      muted(matched, "One step undoes the import."),
    ];
    if (!(await dialog("Import these labels?", content, "Import"))) return;
    const { receipt } = await send(false);
    savedStep(
      `Imported labels for ${counted(receipt.added + receipt.corrected, "flow")}`,
      receipt.step,
      () => {},
    );
  });

function fromColumn() {
  const title = "From a column of these flows";
  const labels = known.columns.filter(({ role }) => role === "label");
  if (!labels.length)
    return panel(
      title,
      muted("No column holds labels. If one does, start the workspace with --role COLUMN=label."),
    );
  const column = select(labels.map(({ name }) => [name, name]));
  return panel(
    title,
    muted("Columns that hold labels are hidden from the cards. Import one if you trust it."),
    form(
      importer((preview) => post("import/column", { column: column.value, preview })),
      h("div.row.bottom", field("Column", column), h("button", "Preview the column…")),
    ),
  );
}

function fromFile() {
  const picker = h("input", { type: "file", required: true });
  const column = h("input", { placeholder: "guessed if blank" });
  const match = h("input", { placeholder: "uid, or THEIRS=OURS, …" });
  function send(preview) {
    const [file] = picker.files;
    if (file.size > MOST_BYTES)
      throw new Error(
        "The page takes files of up to 512 MiB. Keep only the columns that matter, or compress it.",
      );
    return upload(
      "import/file",
      { name: file.name, column: column.value, match: match.value, preview },
      file,
    );
  }
  return panel(
    "From a file",
    muted(
      "A table with a column of labels, and columns that say which flows they belong to: flow_id, Zeek's uid, or addresses, ports and times.",
    ),
    form(
      importer(send),
      h(
        "div.row.bottom",
        field("File", picker),
        field("Column of labels", column),
        field("Match flows on", match),
        h("button", "Preview the file…"),
      ),
    ),
  );
}

export function importing(root) {
  fill(
    root,
    h(
      "div.page",
      heading(
        "Import",
        "Bring in labels that you have already. You see the counts before anything is saved.",
      ),
      fromColumn(),
      fromFile(),
    ),
  );
}
