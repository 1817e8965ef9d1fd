// How late the records came, and what came out.

function latenessChart(source) {
  const { bounds_seconds: bounds, counts, behind_watermark: behind, most_seconds: most } = source.lateness;
  const title = ["Lateness", `the delay that records of ${source.name} needed in this run`];
  const total = sum(counts);
  if (total === 0) return card(...title, note("No record has come in this run."));

  const delay = source.watermark_delay_seconds ?? 0;
  const limit = bounds.findLastIndex((bound) => bound <= delay) + 1;
  const size = Math.min(Math.max(counts.findLastIndex((count) => count > 0), limit, 7) + 2, counts.length);
  const [width, top, bottom] = [chartWidth(), 30, 140];
  const pitch = width / size;
  const every = Math.ceil(46 / pitch);
  // By the square root, so that the few very late ones show.
  const height = (count) => count && Math.max((bottom - top) * Math.sqrt(count / Math.max(...counts)), 2);
  const bar = (count, i) => [
    svg("rect", { class: `bar ${i < limit ? "blue" : "amber"}`, x: i * pitch + 2, width: pitch - 4, rx: 2,
      y: bottom - height(count), height: height(count) },
    svg("title", {}, `${counted(count, "record")}, ${i in bounds ? `up to ${duration(bounds[i])}` : "longer"}`)),
    count > 0 && pitch > 32 && label((i + 0.5) * pitch, bottom - height(count) - 4, "middle", compact(count, 2)),
    i % every === 0 && label((i + 0.5) * pitch, bottom + 16, "middle",
      i === 0 ? "none" : i in bounds ? duration(bounds[i]) : "more"),
  ];
  const onTheLeft = limit > size / 2;
  return card(...title,
    chart(title.join(" "), bottom + 26, counts.slice(0, size).map(bar),
      svg("path", { class: "rule", d: `M0 ${bottom}H${width}` }),
      svg("path", { class: "limit", d: `M${limit * pitch} 0V${bottom}` }),
      label(limit * pitch + (onTheLeft ? -6 : 6), 9, onTheLeft ? "end" : "start", `watermark delay ${duration(delay)}`)),
    note(`${percent(behind / total)} came behind the watermark.`, most > 0 && ` The most delayed needed ${duration(most)}.`));
}

function panes({ steps }) {
  const fired = steps.filter((step) => step.panes > 0);
  return card("Panes", "by timing", fired.length === 0 && note("No window has fired yet."), fired.map((step) => {
    const { early, on_time: onTime, late } = step.panes_by_timing;
    const unknown = step.panes - early - onTime - late;
    const kinds = [["Early", "teal", early], ["On time", "blue", onTime], ["Late", "amber", late],
      ...(unknown > 0 ? [["Timing not recorded", "violet", unknown]] : [])];
    return [
      note(step.name, ": ", counted(step.panes, "pane")),
      html("div", { class: "meter panes" }, kinds.map(([, tone, count]) => count > 0 && share(tone, count / step.panes))),
      html("table", {},
        kinds.map(([name, tone, count]) => row("td", [[dot(tone), name], whole(count)])),
        step.retractions > 0 && row("td", [[dot("faint"), "Retracted"], whole(step.retractions)])),
    ];
  }));
}

function counters(status) {
  const rows = Object.entries(status.counters).map(([name, count]) => row("td", [name, whole(count)]));
  return rows.length > 0 && card("Counters", "the pipeline's own", html("table", {}, rows));
}
