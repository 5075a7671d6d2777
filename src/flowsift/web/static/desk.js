// A card with its answers: the labelling screen, an audit, or a second look at one flow.

import { drawAnswers, isShifted, keyOf } from "./answers.js";
import { get, post } from "./api.js";
import { drawCard } from "./card.js";
import { fill, h, muted } from "./dom.js";
import { chip, ends, familyInput, familyList } from "./flows.js";
import { counted } from "./format.js";
import { askText, attempt, saved, say, showProblem } from "./notices.js";

// Nobody reads a card this fast, so an answer that comes sooner was meant for the one before.
const GLANCE_MS = 300;
const CONFLICT = 409;

/**
 * With a `mode`, each answer brings the next card, and `whenEmpty` draws the end of them.
 * Without, the desk stays on `flow`. `onChange` follows every new card.
 */
export async function openDesk(root, signal, { mode, flow, whenEmpty, onChange }) {
  let card, shownAt, whole;
  let busy = false;
  let underWay = Promise.resolve();
  const fetchCard = () => (mode ? get("next", { mode }) : get(`flows/${flow}`));
  const conversation = () => (mode === "audit" ? 0 : (card.surroundings?.conversation.flows ?? 0));

  function show(reply) {
    if (signal.aborted) return;
    const another = reply.card?.flow.id !== card?.flow.id;
    card = reply.card;
    if (another) {
      [whole, shownAt] = [false, Infinity];
      requestAnimationFrame(() => (shownAt = performance.now()));
    }
    const focused = root.contains(document.activeElement) && document.activeElement.dataset.key;
    const options = card && { conversation: conversation(), whole, mode };
    fill(
      root,
      card
        ? h("div.desk", drawCard(card, copyFilter), drawAnswers(card, act, options))
        : whenEmpty(),
    );
    if (focused) control(focused)?.focus();
    if (another) scrollTo(0, 0);
    onChange?.(reply);
  }

  const control = (key) => root.querySelector(`[data-key="${CSS.escape(key)}"]`);

  /** One change at a time: what is pressed while it is on its way is dropped. */
  async function change(title, work) {
    if (busy) return;
    busy = true;
    root.setAttribute("aria-busy", "true");
    try {
      await (underWay = work());
    } catch (error) {
      showProblem(title, error);
      if (error.status === CONFLICT) await get(`flows/${card.flow.id}`).then(show, () => {});
    } finally {
      busy = false;
      root.removeAttribute("aria-busy");
    }
  }

  const unseen = () => performance.now() - shownAt < GLANCE_MS;

  function answer(name, shifted, harmless = false) {
    if (unseen()) return;
    const { flow, label: seen } = card;
    const whole_conversation = name !== null && (whole || shifted) && conversation() > 1;
    change("Not saved.", async () => {
      const reply = await post("answer", {
        flow: flow.id,
        name,
        seen,
        whole_conversation,
        harmless,
        mode,
      });
      const { added, corrected, repeated } = reply.receipt;
      const extent = whole_conversation && ` (${counted(added + corrected + repeated, "flow")})`;
      saved([
        h("span.mono", ends(flow)),
        extent,
        name === null ? " skipped" : [" as ", chip(name)],
      ]);
      show(reply);
    });
  }

  async function newFamily(shifted) {
    if (busy || unseen()) return;
    const harmless = h("input", { type: "checkbox" });
    const more = [
      familyList(),
      muted("Such as “port scan”. An earlier family's name works too."),
      h("label.row", harmless, "This family is benign, not an attack"),
    ];
    const accept =
      (whole || shifted) && conversation() > 1
        ? `Label ${counted(conversation(), "flow")}`
        : "Label";
    const name = await askText("New family", "Name", accept, familyInput, more);
    if (name) answer(name, shifted, harmless.checked);
  }

  async function undo() {
    // Whoever sees their slip presses U at once, often before the answer has been saved.
    await underWay.catch(() => {});
    await change("Not undone.", async () => {
      const reply = await post("undo", { mode });
      saved(`Took back: ${reply.step.text}`);
      show(mode ? reply : await fetchCard());
    });
  }

  async function note() {
    if (busy) return;
    const text = await askText("Note", "For this flow", "Save", {
      value: card.note,
      maxlength: 2000,
    });
    if (text === null) return;
    await change("Not saved.", async () => {
      await post("note", { flow: card.flow.id, text });
      saved(text ? "The note" : "No note");
      show({ card: { ...card, note: text } });
    });
  }

  const copyFilter = attempt("Not copied.", async () => {
    await navigator.clipboard.writeText(card.wireshark);
    say("Copied the Wireshark filter.");
  });
  const act = {
    answer,
    newFamily,
    undo,
    note,
    toggleWhole: (event) => (whole = event.target.checked),
  };

  function onKey(event) {
    const [key, command] = [keyOf(event), event.ctrlKey || event.metaKey];
    if (event.repeat || event.altKey || document.querySelector("dialog[open]")) return;
    if (event.target.matches("input:not([type=checkbox]), select")) return;
    if (command ? key === "z" && !event.shiftKey : key === "u") undo();
    else if (command) return;
    else if (key === "w" && card?.wireshark) copyFilter();
    else if (control(key))
      control(key).dispatchEvent(new MouseEvent("click", { shiftKey: isShifted(event) }));
    else return;
    event.preventDefault();
  }

  // Holding Enter on a button would otherwise answer card after card.
  root.addEventListener(
    "keydown",
    (event) => event.repeat && event.key === "Enter" && event.preventDefault(),
  );
  show(await fetchCard());
  document.addEventListener("keydown", onKey, { signal });
}
