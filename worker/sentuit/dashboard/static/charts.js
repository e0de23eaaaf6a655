// The two charts. Plotly reads markup in its labels, so no tweet or term is ever given to it.
import { POLARITIES, interval, signed } from "./format.js";

const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);
const wallClock = (time) => time.slice(0, 19);
const CONFIG = { displayModeBar: false, responsive: true };

function layout(buckets, yaxis) {
  const gaps = [];
  for (const row of buckets.filter((each) => each.status !== "whole")) {
    if (gaps.at(-1)?.x1 === wallClock(row.start)) gaps.at(-1).x1 = wallClock(row.end);
    else gaps.push({ x0: wallClock(row.start), x1: wallClock(row.end) });
  }
  return {
    margin: { l: 44, r: 8, t: 8, b: 36 },
    font: { family: "system-ui, sans-serif", color: colour("faint") },
    legend: { orientation: "h", y: 1, yanchor: "bottom", traceorder: "normal" },
    barmode: "stack",
    hovermode: "x unified",
    dragmode: false,
    xaxis: { type: "date", fixedrange: true, range: [wallClock(buckets[0].start), wallClock(buckets.at(-1).end)] },
    yaxis: { fixedrange: true, ...yaxis },
    shapes: gaps.map((gap) => ({
      ...gap, type: "rect", yref: "paper", y0: 0, y1: 1, layer: "below", line: { width: 0 }, fillcolor: "#eceef1",
    })),
  };
}

export function drawCharts(buckets) {
  if (!buckets.length) return;
  const x = buckets.map((row) => wallClock(row.start));
  const width = buckets.map((row) => 0.9 * (Date.parse(row.end) - Date.parse(row.start)));
  const bars = Object.entries(POLARITIES).map(([label, name]) => ({
    type: "bar", name, x, width, offset: 0, y: buckets.map((row) => row[label]), marker: { color: colour(label) },
  }));
  Plotly.react("volume", bars, layout(buckets, { rangemode: "nonnegative" }), CONFIG);

  const shifted = buckets.filter((row) => row.shift);
  const net = {
    x, name: "Net", showlegend: false, mode: "lines+markers",
    y: buckets.map((row) => row.net),
    text: buckets.map((row) => `${signed(row.net)} (${interval(row)})`),
    hovertemplate: "%{text}",
    line: { color: colour("ink"), width: 1.5 },
    marker: { size: 4 },
    error_y: {
      array: buckets.map((row) => row.net_high - row.net),
      arrayminus: buckets.map((row) => row.net - row.net_low),
      color: "#b4bcc6", thickness: 1.5, width: 0,
    },
  };
  const marks = {
    name: "Shift", showlegend: false, mode: "markers",
    x: shifted.map((row) => wallClock(row.start)),
    y: shifted.map((row) => row.net),
    text: shifted.map((row) => row.shift),
    hovertemplate: "%{text}",
    marker: {
      size: 16,
      line: { color: colour("ink"), width: 1 },
      symbol: shifted.map((row) => `triangle-${row.shift}`),
      color: shifted.map((row) => colour(row.shift === "up" ? "P" : "N")),
    },
  };
  Plotly.react("net", [net, marks], layout(buckets, { range: [-1.08, 1.08], tickformat: "+.1f" }), CONFIG);
}
