// Requests to the server, and what the page remembers of its replies.

import { counted, number } from "./format.js";

const BASE = new URL("../api/", import.meta.url);
const UNREACHABLE =
  "The workbench is not answering. Run flowsift label again and open the address that it prints. " +
  "Every answer shown as saved is safe.";

// Undo takes back this tab's own steps, and another tab is dealt other cards.
sessionStorage.tab ??= crypto.randomUUID();

/** The reply to /workspace, whose `tally` every later reply renews. */
export const known = {};

export class Refusal extends Error {
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

export function address(path, query = {}) {
  const url = new URL(path, BASE);
  for (const [name, value] of Object.entries(query))
    if (value != null) url.searchParams.set(name, value);
  return url.href;
}

async function request(url, { headers, ...options } = {}) {
  const response = await fetch(url, {
    ...options,
    headers: { "X-Tab": sessionStorage.tab, ...headers },
  }).catch(() => {
    throw new Refusal(UNREACHABLE);
  });
  const reply = await response.json().catch(() => null);
  if (!response.ok || !reply) {
    const message = reply?.error ?? "The workbench ran into a fault. Its terminal has the details.";
    throw new Refusal(message, response.status);
  }
  if (reply.tally) {
    known.tally = reply.tally;
    const { labelled, flows } = reply.tally;
    document.getElementById("tally").textContent =
      `${number(labelled)} of ${counted(flows, "flow")} labelled`;
  }
  return reply;
}

export const get = (path, query) => request(address(path, query));

export const post = (path, body = {}) =>
  request(address(path), {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(body),
  });

export const upload = (path, query, file) =>
  request(address(path, query), { method: "POST", body: file });
