// The filter's controls. They show the address and change it.
import { address, go } from "./address.js";
import { byId, country } from "./format.js";

const RANGES = {
  "1h": "Last hour", "6h": "Last 6 hours", "24h": "Last 24 hours", "3d": "Last 3 days",
  "7d": "Last 7 days", "30d": "Last 30 days", "365d": "Last year", dates: "Choose dates…",
};
const GRAINS = { "": "Automatic", minute: "Minute", hour: "Hour", day: "Day", week: "Week" };
const RETWEETS = { "": "Included", no: "Left out" };
const ZONES = [...new Set(["UTC", ...Intl.supportedValuesOf("timeZone")])];
const selects = byId("filter").elements;
const dates = byId("dates");
let shown = { tracked: [], variants_seen: [] };
let typingOver; // the address's range when typing began: until it changes, the typed dates are kept

const rangeInAddress = () => ["last", "since", "until"].map((name) => address()[name]).join();

// Replacing the options closes an open list, so it is done only when they differ.
function offer(select, values, chosen, nameOf) {
  const all = values.includes(chosen) ? values : [...values, chosen];
  const options = [...select.options];
  if (all.length !== options.length || all.some((value, index) => value !== options[index].value)) {
    select.replaceChildren(...all.map((value) => new Option(nameOf(value), value)));
  }
  if (select.value !== chosen) select.value = chosen;
}

function fillDate(name, time = "") {
  // A time with an offset, as Zoom in writes it, is shown on the chosen zone's clock.
  const local = /T.*(Z|[+-][\d:]+)$/.test(time) && Date.parse(time)
    ? new Date(time).toLocaleString("sv", { timeZone: ZONES.find((zone) => zone === address().tz) })
    : time;
  dates.elements[name].value = local.slice(0, 10);
  dates.elements[`${name}_time`].value = local.slice(11, 16);
}

export function showControls(view = shown) {
  shown = view;
  const { term = "", variant = "", last, since, until, tz, grain = "", retweets = "" } = address();
  offer(selects.term, ["", ...view.tracked], term, (name) => name || "All tweets");
  offer(selects.variant, ["", ...view.variants_seen], variant, (code) => country(code) || "All countries");
  offer(selects.tz, ZONES, tz, (zone) => zone.replaceAll("_", " "));
  offer(selects.grain, Object.keys(GRAINS), grain, (name) => GRAINS[name] ?? name);
  offer(selects.retweets, Object.keys(RETWEETS), retweets, (name) => RETWEETS[name] ?? name);
  if (typingOver === rangeInAddress()) return;
  typingOver = undefined;
  dates.hidden = !(since || until);
  offer(selects.last, Object.keys(RANGES), dates.hidden ? last : "dates", (range) => RANGES[range] ?? `Last ${range}`);
  fillDate("since", since ?? (until && view.report?.summary.start));
  fillDate("until", until);
}

// A new range goes back to the automatic grain, as the old one may not suit it.
export function goToRange(range) {
  typingOver = undefined;
  go({ last: "", since: "", until: "", grain: "", bucket: "", polarity: "", ...range });
}

byId("filter").addEventListener("change", ({ target: { name, value } }) => {
  if (name !== "last") go({ [name]: value });
  else if (value !== "dates") goToRange({ last: value });
  else {
    typingOver = rangeInAddress();
    dates.hidden = false;
    fillDate("since", shown.report?.summary.start.slice(0, 10));
  }
});

// A half-typed date fires no `input` event, and one that is picked fires no `keydown`.
for (const type of ["input", "keydown"]) dates.addEventListener(type, () => { typingOver = rangeInAddress(); });

// Dates are sent on Apply or Enter, because a date box reports a change for every digit typed.
dates.addEventListener("submit", (event) => {
  event.preventDefault();
  const typed = (name) => {
    const [date, time] = [dates.elements[name].value, dates.elements[`${name}_time`].value];
    return date && time ? `${date}T${time}` : date;
  };
  if (dates.elements.until_time.value) dates.elements.until.value ||= dates.elements.since.value;
  goToRange({ since: typed("since"), until: typed("until") });
});
