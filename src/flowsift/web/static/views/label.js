import { openDesk } from "../desk.js";
import { button, fill, h, muted, panel } from "../dom.js";

export function label(root, signal) {
  const whenEmpty = () =>
    h(
      "div.page",
      panel(
        "Every flow is labelled or skipped",
        muted("Nothing is left to ask."),
        h("a.button.primary", { href: "#finish" }, "Train the detector"),
      ),
    );
  return openDesk(root, signal, { mode: "label", whenEmpty });
}

/** One flow, reached from a list or the map. */
export async function flow(root, signal, id) {
  const desk = h("div");
  await openDesk(desk, signal, { flow: Number(id) });
  const back = () => history.back();
  const onKey = (event) => event.key === "Escape" && !document.querySelector("dialog") && back();
  document.addEventListener("keydown", onKey, { signal });
  fill(
    root,
    h(
      "div.bar",
      button(["← Back", h("kbd", "Esc")], back, ".small"),
      muted(`Flow ${Number(id)}. An answer replaces any label that it has.`),
    ),
    desk,
  );
}
