// The panel that a click opens: what set one stretch of time apart, and its tweets.
import { address, ask, filter, go } from "./address.js";
import { goToRange } from "./controls.js";
import { POLARITIES, byId, chip, count, country, element, fill, hint, interval, listItems, markLines, percent, plural, signed, span, tweetItem } from "./format.js";

const dialog = byId("bucket");
let latest = 0;

// The address names a bucket as START/END, which is ISO 8601's way to write an interval.
export const openBucket = (row) => go({ bucket: `${row.start}/${row.end}`, polarity: "" });

function chosenRange() {
  const [since, until] = address().bucket.split("/");
  return { since, until };
}

// `buckets` is a promise of the charts' rows, which have the marks.
export async function showBucket(buckets) {
  const mine = ++latest;
  const { bucket, polarity } = address();
  if (!bucket) return dialog.close();
  if (!dialog.open) {
    fill("bucket-title", "Loading…");
    fill("bucket-range");
    fill("bucket-body");
    dialog.showModal();
  }
  dialog.ariaBusy = true;
  const [answer, rows] = await Promise.all([ask("bucket", { ...filter(), ...chosenRange(), last: "", grain: "", polarity }), buckets]);
  if (mine !== latest) return;
  dialog.ariaBusy = false;
  if (answer.error) {
    fill("bucket-title", "Not shown");
    fill("bucket-body", element("ul", { className: "notices" }, ...listItems([answer.error])));
  } else draw(answer, rows.find((row) => `${row.start}/${row.end}` === bucket), polarity);
}

function draw({ report, explanation, tweets }, marked, polarity = "") {
  const row = report.summary;
  const part = (title, tag, className, items) =>
    (items.length ? [element("h3", {}, title), element(tag, { className }, ...items)] : []);
  const tweetItems = (some) => some.map((tweet) => tweetItem(tweet, report.timezone));
  const choice = (label, name, total) => chip(label, `${name} ${count(total)}`, label === polarity, () => go({ polarity: label }));

  fill("bucket-title", row.term ?? "All tweets", row.variant === "all" ? "" : ` · ${country(row.variant)}`);
  fill("bucket-range", `${span(row)} · ${report.timezone}`);
  byId("zoom").hidden = Date.parse(row.end) - Date.parse(row.start) <= 60_000;
  fill(
    "bucket-body",
    element("p", { className: "lead" }, row.total === null ? `The counts are ${row.status}` : plural(row.total, "tweet"),
      ...(row.total ? [`, net ${signed(row.net)} `, element("small", {}, interval(row))] : [])),
    ...(marked ? markLines(marked) : []),
    ...(marked?.model_changed ? [hint(`Counted by ${marked.models.join(" and ")}.`)] : []),
    hint(report.caveat ?? ""),
    element("div", { className: "chips", role: "group", ariaLabel: "Polarity" },
      choice("", "All", row.total), ...Object.entries(POLARITIES).map(([label, name]) => choice(label, name, row[label]))),
    element("ul", { className: "notices quiet" }, ...listItems(explanation.notices)),
    ...part("What sets it apart from the time before", "ul", "features",
      [...explanation.hashtags, ...explanation.mentions, ...explanation.words].map(featureItem)),
    ...part("Repeated texts", "ul", "tweets repeated", explanation.repeated.map(repeatItem)),
    ...part("Typical tweets", "ul", "tweets typical", tweetItems(explanation.typical)),
    ...part(`Tweets (${count(tweets.length)} of ${count(row[polarity || "total"] ?? null)})`, "ul", "tweets all", tweetItems(tweets)),
    hint(tweets.length ? "" : "No tweets are stored for this."),
    hint("To list them all, run:"),
    element("code", {}, command(polarity)),
  );
}

function featureItem(feature) {
  const title = `${plural(feature.tweets, "tweet")}, against ${count(feature.tweets_before)} before; net ${signed(feature.net)}`;
  return element("li", { title }, element("bdi", { lang: "es" }, feature.text), " ", element("small", {}, count(feature.tweets)));
}

function repeatItem(repeat) {
  return element("li", {},
    element("span", { className: `tag ${repeat.polarity}` }, POLARITIES[repeat.polarity]),
    element("bdi", { lang: "es" }, repeat.text),
    element("small", {}, `${plural(repeat.tweets, "time")} · ${percent(repeat.share)}`));
}

function command(polarity) {
  const { term, variant, retweets } = filter();
  const quoted = (value) => (/^[\w:+.-]+$/.test(value) ? value : `'${value.replaceAll("'", "'\\''")}'`);
  const options = Object.entries({ term, variant, ...chosenRange(), polarity }).filter(([, value]) => value);
  return ["sentuit tweets", ...options.map(([name, value]) => `--${name} ${quoted(value)}`), retweets === "no" ? "--no-retweets" : ""].join(" ").trim();
}

const close = () => go({ bucket: "", polarity: "" });
byId("close").onclick = close;
byId("zoom").onclick = () => goToRange(chosenRange());
dialog.oncancel = close;
dialog.onclick = ({ clientX, target }) => target === dialog && clientX < dialog.offsetLeft && close();
