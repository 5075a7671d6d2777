import { h, table } from "./dom.js";
import { dialog } from "./notices.js";

const KEYS = [
  ["B", "Benign"],
  ["A", "An attack whose family you do not know"],
  ["1–9", "One of your families"],
  ["N", "A new family, or any family by name"],
  ["Y", "Accept the suggestion, where there is one"],
  ["Shift", "With any of these: the whole conversation"],
  ["C", "The same, as a switch for this card"],
  ["S", "Skip. Better than a guess"],
  ["U", "Undo this tab's last step (also Ctrl+Z)"],
  ["M", "Add a note"],
  ["W", "Copy the Wireshark filter"],
];

export const showHelp = () =>
  dialog("How it works", [
    h(
      "p",
      "flowsift shows you the flows that it can learn most from. Label them until Progress says that it is enough, " +
        "then train under Finish. Each answer is saved at once.",
    ),
    h(
      "p",
      "A family is a kind of traffic that you name. A conversation is every flow with the same source, destination, port and protocol.",
    ),
    table(
      ["Key", "Answer"],
      KEYS.map(([key, meaning]) => [h("kbd", key), meaning]),
    ),
  ]);
