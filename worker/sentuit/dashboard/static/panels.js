// The figures, tables and tweets around the charts.
import { POLARITIES, count, country, element, interval, percent, signed } from "./format.js";

const fill = (id, ...children) => document.getElementById(id).replaceChildren(...children);
const sum = (rows, field) => rows.reduce((total, row) => total + row[field], 0);

export function drawPanels(view, zone) {
  drawHeadline(view.summary);
  drawCountries(view.countries);
  drawTerms(view.terms, view.tracked.length);
  drawExamples(view.examples, zone);
  fill("zone", zone);
}

function drawHeadline(row) {
  const figure = (name, value, note) =>
    element("div", {}, element("dt", {}, name), element("dd", {}, value, element("small", {}, note)));
  fill(
    "headline",
    figure("Tweets", count(row.total), row.status === "whole" ? "" : row.status),
    figure("Net sentiment", signed(row.net), interval(row)),
    ...Object.entries(POLARITIES).map(([label, name]) =>
      figure(name, percent(row[`share_${label}`]), `${count(row[label])} tweets`)),
  );
}

function drawTable(id, subject, rows, nameOf, withDetected) {
  const line = (tag, cells) => element("tr", {}, ...cells.map((cell) => element(tag, {}, ...[cell].flat())));
  const lines = rows.toSorted((one, other) => other.total - one.total).map((row) => line("td", [
    [nameOf(row), element("small", {}, row.status === "whole" ? "" : ` ${row.status}`)],
    count(row.total),
    ...(withDetected ? [percent(row.detected / row.total)] : []),
    shareBar(row),
    [signed(row.net), " ", element("small", {}, interval(row))],
  ]));
  const header = line("th", [subject, "Tweets", ...(withDetected ? ["Detected"] : []), "Polarity", "Net"]);
  fill(id, ...(rows.length ? [header, ...lines] : []));
}

function shareBar(row) {
  const title = Object.entries(POLARITIES).map(([label, name]) => `${name} ${percent(row[`share_${label}`])}`).join(", ");
  const parts = Object.keys(POLARITIES).filter((label) => row[label]).map((label) => {
    const part = element("span", { className: label });
    part.style.flexGrow = row[label];
    return part;
  });
  return element("div", { className: "bar", title, role: "img", ariaLabel: title }, ...parts);
}

function drawCountries(rows) {
  const total = sum(rows, "total");
  const unknown = sum(rows.filter((row) => row.variant === "unknown"), "total");
  const detected = sum(rows, "detected");
  fill("provenance", total
    ? `${percent(1 - detected / total)} given or geotagged, ${percent((detected - unknown) / total)} detected from the text, ${percent(unknown / total)} unknown.`
    : "");
  const named = rows.map((row) => (row.variant === "unknown" ? { ...row, detected: NaN } : row));
  drawTable("countries", "Country", named, (row) => country(row.variant), true);
}

function drawTerms(rows, tracked) {
  const some = tracked > rows.length ? `The ${rows.length} busiest of ${count(tracked)} terms.` : "";
  fill("terms-hint", tracked ? some : "No terms are tracked. Add some with: sentuit track add");
  drawTable("terms", "Term", rows, (row) => row.term, false);
}

function drawExamples(examples, timeZone) {
  const items = examples.map((tweet) => {
    const when = new Date(tweet.created_at).toLocaleString("en-GB", { timeZone, dateStyle: "medium", timeStyle: "short" });
    const link = /^https?:\/\//.test(tweet.url) ? [" · ", element("a", { href: tweet.url, rel: "noreferrer", target: "_blank" }, "open")] : [];
    return element("li", {},
      element("span", { className: `tag ${tweet.polarity}` }, POLARITIES[tweet.polarity]),
      element("bdi", { lang: "es" }, tweet.text),
      element("small", {}, `${country(tweet.variant)} · ${when}${tweet.retweet ? " · retweet" : ""}`, ...link));
  });
  fill("examples", ...(items.length ? items : [element("li", { className: "hint" }, "No recent tweets are kept for this filter.")]));
}
