// The chart and the table of a source's splits.

const mostSplits = 32;
const splitTones = ["blue", "teal", "violet", "green"];

/** Round durations, from at most `low` to at least `high`. */
function durationTicks(low, high) {
  const steps = [0.1, 0.25, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 1800, 3600, 7200, 21600, 43200];
  const least = Math.max(high - low, 0.1) / 4;
  const step = steps.find((size) => size >= least) ?? 86400 * Math.ceil(least / 86400);
  const first = Math.floor(low / step);
  return Array.from({ length: Math.max(Math.ceil(high / step) - first, 1) + 1 }, (_, i) => (first + i) * step);
}

/** Lag is counted from the clock, unless the events are of another day: then from the newest watermark. */
function referenceOf(source) {
  const newest = source.splits.reduce((most, split) => Math.max(most, timeOf(split.watermark) || most), -Infinity);
  return source.live && !(timeOf(latest.time) - newest > 86400 && isFinite(newest))
    ? { name: "the clock", at: (sample) => timeOf(sample.time) }
    : { name: "the newest watermark", at: () => newest };
}

function toneOf(source, split) {
  if (source.stalled && split.name === source.held_by) return "amber";
  return split.state === "idle" ? "faint" : splitTones[source.splits.indexOf(split) % splitTones.length];
}

function lagChart(source, index) {
  const reference = referenceOf(source);
  const series = (kind, name, watermarkOf) => ({
    kind, name,
    points: samples.map((sample) => [
      sample.uptime_seconds - latest.uptime_seconds,
      reference.at(sample) - timeOf(watermarkOf(sample.sources[index]) ?? null),
    ]).filter(([, lag]) => isFinite(lag)),
  });
  // An idle split would stretch the scale for a lag that holds nothing back.
  const drawn = slowest(source).filter((split) => split.state !== "idle");
  const lines = [
    series("band", "the source's watermark", (then) => then.watermark),
    ...drawn.reverse().map((split) => series(`line ${toneOf(source, split)}`, split.name,
      (then) => then.splits.find(({ name }) => name === split.name)?.watermark)),
  ];
  const lags = lines.flatMap(({ points }) => points.map(([, lag]) => lag));
  const title = ["Watermark lag", `of ${source.name}, against ${reference.name}`];
  if (lags.length === 0) return card(...title, note("No split has a watermark yet."));

  const across = durationTicks(Math.min(samples[0].uptime_seconds - latest.uptime_seconds, -20), 0);
  const up = durationTicks(Math.min(0, ...lags), Math.max(0, ...lags));
  const [left, right, top, bottom] = [up[0] < 0 ? 84 : 52, chartWidth() - 12, 8, 190];
  const x = (time) => right - (right - left) * time / across[0];
  const y = (lag) => bottom - (bottom - top) * (lag - up[0]) / (up.at(-1) - up[0]);
  return card(...title, chart(title.join(" "), bottom + 22,
    up.map((lag) => [svg("path", { class: "rule", d: `M${left} ${y(lag)}H${right}` }),
      label(left - 8, y(lag) + 4, "end", lagText(lag))]),
    across.map((time) => label(x(time), bottom + 18, "middle", time < 0 ? `−${duration(-time)}` : "now")),
    lines.map(({ kind, name, points }) => svg("polyline",
      { class: kind, points: points.map(([time, lag]) => `${x(time).toFixed(1)},${y(lag).toFixed(1)}`).join(" ") },
      svg("title", {}, name)))));
}

/** The split that holds the watermark, then those that may come to, and the idle ones last. */
function slowest({ splits, held_by: holder }) {
  const mark = (split) => timeOf(split.watermark) || -Number.MAX_VALUE;
  return [...splits].sort((a, b) => standingOf(a, holder) - standingOf(b, holder) || mark(a) - mark(b))
    .slice(0, mostSplits);
}

const standingOf = (split, holder) => (split.name === holder ? 0 : split.state === "idle" ? 2 : 1);

function splitTable(source) {
  const reference = referenceOf(source);
  const state = (split) => {
    if (split.state === "unconfirmed") return pill("red", "no answer");
    if (split.state === "idle") return pill("faint", "idle");
    if (split.quiet_seconds < 2) return pill("green", "active");
    return pill(toneOf(source, split) === "amber" ? "amber" : "faint", `quiet for ${duration(Math.round(split.quiet_seconds))}`);
  };
  const shown = slowest(source);
  const rows = source.splits.filter((split) => shown.includes(split))
    .sort((a, b) => standingOf(a, source.held_by) - standingOf(b, source.held_by))
    .map((split) => row("td", [
      [dot(toneOf(source, split)), split.name === source.held_by ? html("b", {}, split.name) : split.name],
      state(split),
      clockTime(split.watermark),
      split.watermark === null ? "–" : lagText(reference.at(latest) - timeOf(split.watermark)),
    ]));
  const idle = source.splits.filter((split) => split.state === "idle").length;
  const aside = [
    source.held_by && "the first holds the watermark",
    idle > 0 && `${whole(idle)} idle`,
    source.splits.length > mostSplits && `${mostSplits} of ${whole(source.splits.length)} shown`,
  ];
  return card("Splits", aside.filter(Boolean).join("; "), html("div", { class: "scroll splits" },
    html("table", {}, row("th", ["Name", "State", "Watermark (UTC)", "Lag"]), rows)));
}
