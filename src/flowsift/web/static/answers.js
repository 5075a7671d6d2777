// The buttons beside a card. Each shows its key, and the keyboard works by pressing them.

import { known } from "./api.js";
import { h, muted } from "./dom.js";
import { chip, dot, namedFamilies } from "./flows.js";
import { counted } from "./format.js";

const KEYED_FAMILIES = 9;

function choice(key, content, onclick, kind = "") {
  const attributes = {
    type: "button",
    "data-key": key?.toLowerCase(),
    "aria-keyshortcuts": key,
    onclick,
  };
  return h(
    `button.choice${kind}`,
    attributes,
    h("span", content),
    key && h("kbd", { "aria-hidden": "true" }, key),
  );
}

/** Always one row, so that the buttons below it stay under the pointer from card to card. */
function hint({ label, suggestion }, giving) {
  if (label) return h("p.hint.row", "Now labelled", chip(label));
  if (!suggestion) return h("p.hint", "No suggestion");
  return choice(
    "Y",
    ["Looks like ", h("strong", h("bdi", suggestion))],
    giving(suggestion),
    ".suggested",
  );
}

/** `act` has a function for each thing that can be done. `conversation` is its size, if on offer. */
export function drawAnswers(card, act, { conversation, whole, mode }) {
  const giving = (name) => (event) => act.answer(name, event.shiftKey);
  const families = namedFamilies().map(({ name }, at) =>
    choice(
      at < KEYED_FAMILIES ? `${at + 1}` : null,
      [dot(name), h("bdi", { title: name }, name)],
      giving(name),
    ),
  );
  const box = h("input", {
    type: "checkbox",
    checked: whole,
    disabled: conversation < 2,
    "data-key": "c",
    "aria-keyshortcuts": "C",
    onchange: act.toggleWhole,
  });
  return h(
    "aside.answers",
    { "aria-label": "Your answer" },
    h("h2", "What is this flow?"),
    hint(card, giving),
    choice("B", [dot("benign"), "Benign"], giving(known.tally.plain_benign)),
    choice(
      "A",
      [dot(known.unknown_family), "Attack, family unknown"],
      giving(known.unknown_family),
    ),
    families.length > 0 && h("div.families", families),
    choice("N", "New family…", (event) => act.newFamily(event.shiftKey)),
    conversation > 0 &&
      h(
        "label.whole",
        h(
          "span.row",
          box,
          h("strong", "Whole conversation"),
          h("kbd", { "aria-hidden": "true" }, "C"),
        ),
        h(
          "span.muted",
          conversation > 1
            ? `Label all ${counted(conversation, "flow")}. Or hold Shift as you answer.`
            : "It has only this flow.",
        ),
      ),
    h(
      "div.others",
      mode && choice("S", "Skip: cannot tell", () => act.answer(null)),
      choice("U", "Undo", act.undo),
      choice("M", card.note ? "Edit the note…" : "Add a note…", act.note),
    ),
    card.note && h("p.note", card.note),
    mode === "label" &&
      (known.tally.labelled < 5
        ? muted(
            "Judge the flow by its evidence and press a key. About a hundred answers make a detector.",
          )
        : muted(h("a", { href: "#progress" }, "Progress"), " says when you have done enough.")),
  );
}

/** The key that an event stands for. Digits, which Shift changes, and other alphabets go by position. */
export function keyOf(event) {
  const digit = /^(?:Digit|Numpad)([1-9])$/.exec(event.code);
  if (digit && event.key.length === 1) return digit[1];
  const letter = /^Key([A-Z])$/.exec(event.code);
  return (letter && /^[^ -~]$/.test(event.key) ? letter[1] : event.key).toLowerCase();
}

/** Whether Shift is held for its own sake. Some layouts need it just to type a digit. */
export const isShifted = (event) => event.shiftKey && !/^\d$/.test(event.key);
