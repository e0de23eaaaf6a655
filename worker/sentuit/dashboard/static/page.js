// Keeps the filter in the address, asks for the view, and shows the state of the connection.
import { drawCharts } from "./charts.js";
import { count, country, element } from "./format.js";
import { drawPanels } from "./panels.js";

const REFRESH_MS = 3000;
const byId = (id) => document.getElementById(id);
const form = byId("filter");
const main = document.querySelector("main");
let timer;
let latest = 0;
let drawn = "";

function offer(select, values, nameOf = (value) => value) {
  const known = new Set([...select.options].map((option) => option.value));
  select.append(...values.filter((value) => value && !known.has(value)).map((value) => new Option(nameOf(value), value)));
}

function readAddress() {
  const asked = new URLSearchParams(location.search);
  for (const control of form.elements) {
    const value = asked.get(control.name) ?? (control.name === "last" ? "1h" : "");
    if (control.options) offer(control, [value], control.name === "variant" ? country : undefined);
    control.value = value;
  }
  form.elements.last.disabled = asked.has("since");
  // Local days are built from hours, which are not kept for a year.
  const zone = asked.get("last") === "365d" ? "UTC" : Intl.DateTimeFormat().resolvedOptions().timeZone;
  if (!asked.has("tz")) asked.set("tz", zone);
  return asked;
}

function show(view, zone) {
  const age = Math.max(0, Math.round(view.age_seconds));
  byId("freshness").textContent = view.age_seconds === null ? "Not counting" : `Counted up to ${count(age)} s ago`;
  byId("problem").hidden = true;
  main.classList.remove("stale");
  // Redrawing what has not changed would drop the reader's selection and hover.
  const shown = JSON.stringify({ ...view, age_seconds: 0, counted_until: 0 });
  if (shown === drawn) return;
  drawn = shown;
  offer(form.elements.term, view.tracked);
  offer(form.elements.variant, view.countries.map((row) => row.variant), country);
  byId("notices").replaceChildren(...view.notices.map((notice) => element("li", {}, notice)));
  main.hidden = !view.summary.total;
  byId("empty").hidden = !main.hidden;
  byId("empty").textContent = emptyReason(view);
  if (!main.hidden) {
    drawPanels(view, zone);
    drawCharts(view.buckets);
  }
}

function emptyReason(view) {
  if (!view.all_time) return "No tweets have been counted yet. Start sentuit run, and feed the input topic.";
  if (view.summary.status === "expired") return "The counts of this range have expired.";
  if (view.summary.status === "untracked") return "This term was not yet being counted in this range.";
  return `No tweets match this filter, out of ${count(view.all_time)} in all. Tweets count under their own time: try a longer range.`;
}

function showProblem(status, message) {
  byId("freshness").textContent = status;
  Object.assign(byId("problem"), { hidden: false, textContent: message });
  main.classList.add("stale");
}

async function refresh(asked) {
  clearTimeout(timer);
  const mine = ++latest;
  let response;
  let view;
  try {
    response = await fetch(`view?${asked}`, { signal: AbortSignal.timeout(15000) });
    view = await response.json();
  } catch {
    view = { error: "the dashboard's server does not answer" };
  }
  if (mine !== latest) return;
  timer = setTimeout(() => refresh(asked), REFRESH_MS);
  if (!view.error) show(view, asked.get("tz") || "UTC");
  else if (response?.status === 400) showProblem("Not shown", view.error);
  else showProblem("Disconnected", `Disconnected: ${view.error}. What is shown is old. Trying again…`);
}

form.addEventListener("change", ({ target }) => {
  const asked = new URLSearchParams(location.search);
  if (target.value) asked.set(target.name, target.value);
  else asked.delete(target.name);
  history.pushState(null, "", `?${asked}`);
  refresh(readAddress());
});
addEventListener("popstate", () => refresh(readAddress()));
refresh(readAddress());
