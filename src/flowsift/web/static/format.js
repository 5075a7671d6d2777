export const number = (value) => value.toLocaleString("en-US");

export const counted = (count, noun, plural = `${noun}s`) =>
  `${number(count)} ${count === 1 ? noun : plural}`;

export function percent(share) {
  if (share > 0 && share < 0.0001) return "under 0.01%";
  if (share < 1 && share > 0.999) return "over 99.9%";
  const digits = share < 0.001 ? 2 : share < 0.1 || share > 0.99 ? 1 : 0;
  return `${Number((100 * share).toFixed(digits))}%`;
}

/** Seconds before or after a flow. */
export function offset(seconds) {
  const size = Math.abs(seconds);
  if (size < 1e-6) return "same time";
  const units = [
    [86400, "d"],
    [3600, "h"],
    [60, "min"],
    [1, "s"],
    [1e-3, "ms"],
    [1e-6, "µs"],
  ];
  const [scale, unit] = units.find(([least]) => size >= least);
  return `${seconds < 0 ? "−" : "+"}${Math.round(size / scale)} ${unit}`;
}

export const clock = (time) =>
  new Date(typeof time === "number" ? time * 1000 : time).toLocaleString([], {
    dateStyle: "medium",
    timeStyle: "short",
  });
