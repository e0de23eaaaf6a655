// How numbers and names are written, and the one way in which text enters the page.

export const POLARITIES = { N: "Negative", NEU: "Mixed", NONE: "No sentiment", P: "Positive" };
const regions = new Intl.DisplayNames(["en"], { type: "region" });

export const count = (value) => (value === null ? "–" : value.toLocaleString("en"));
export const percent = (share) => (Number.isFinite(share) ? `${Math.round(100 * share)}%` : "–");
export const signed = (net) => (net === null ? "–" : `${net < 0 ? "−" : "+"}${Math.abs(net).toFixed(2)}`);
export const interval = (row) => (row.net === null ? "" : `${signed(row.net_low)} to ${signed(row.net_high)}`);
export const country = (code) => (/^[A-Z]{2}$/.test(code) ? regions.of(code) : "Unknown");

// Strings become text nodes, never markup.
export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}
