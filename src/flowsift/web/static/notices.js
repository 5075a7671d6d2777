// The line that says what was saved, the banner that says what failed, and questions.

import { post } from "./api.js";
import { button, field, fill, form, h } from "./dom.js";

const status = document.getElementById("status");
const problem = document.getElementById("problem");

export const say = (...content) => fill(status, content);
export const clearProblem = () => fill(problem);

export function showProblem(title, error) {
  say();
  fill(problem, h("p", h("strong", title), " ", error.message), button("Dismiss", clearProblem));
}

export function saved(text, ...more) {
  clearProblem();
  say(h("strong.good", "✓ Saved"), h("span", text), more);
}

/** Report a saved step, with a button that takes back this very step. */
export function savedStep(text, step, afterUndo) {
  const undo = attempt("Not undone.", async () => {
    saved(`Took back: ${(await post("history/undo", { step })).step.text}`);
    await afterUndo();
  });
  saved(text, step != null && button("Undo", undo, ".small"));
}

/** An event handler that shows its failure, and ignores further events while it runs. */
export function attempt(title, work) {
  let running = false;
  return async (event) => {
    if (running) return;
    const control = event?.submitter ?? event?.currentTarget;
    running = true;
    control?.setAttribute("aria-busy", "true");
    clearProblem();
    try {
      await work(event);
    } catch (error) {
      showProblem(title, error);
    } finally {
      running = false;
      control?.removeAttribute("aria-busy");
    }
  };
}

/** Show a modal dialog. Resolves to whether it was accepted. Without `accept` it only informs. */
export function dialog(title, content, accept) {
  const box = h("dialog", { "aria-label": title });
  const actions = h(
    "div.row.end",
    button(accept ? "Cancel" : "Close", () => box.close()),
    accept && h("button.primary", accept),
  );
  document.body.append(
    fill(
      box,
      form(() => box.close("yes"), h("h2", title), content, actions),
    ),
  );
  box.showModal();
  return new Promise((resolve) =>
    box.addEventListener("close", () => {
      box.remove();
      resolve(box.returnValue === "yes");
    }),
  );
}

/** Ask for a line of text. Resolves to null if the question is cancelled. */
export async function askText(title, prompt, accept, attributes, ...more) {
  const input = h("input", { autocomplete: "off", ...attributes });
  const answered = dialog(title, [field(prompt, input), more], accept);
  input.select();
  return (await answered) ? input.value.trim() : null;
}
