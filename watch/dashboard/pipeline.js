// The graph of steps.

const mostDepthInFull = 6;

/** In a long pipeline, leaves out the stateless steps that neither drop anything nor take time. */
function worthShowing({ steps, uptime_seconds: uptime }) {
  const isLong = [...placesOf(steps).values()].some(({ depth }) => depth > mostDepthInFull);
  const folded = new Map();
  const shown = [];
  steps.forEach((step, index) => {
    const inputs = step.inputs.flatMap((input) => folded.get(input.step) ?? input);
    const isPlain = step.kind === "stateless" && step.filtered === 0 && step.busy_seconds <= uptime / 20;
    isLong && isPlain ? folded.set(step.name, inputs) : shown.push({ ...step, inputs, index });
  });
  return shown;
}

/** A step goes one deeper than its inputs, in the lane of its first if that has room. */
function placesOf(steps) {
  const places = new Map();
  const laneEnds = [];
  for (const step of steps) {
    const from = step.inputs.map((input) => ({ ...input, ...places.get(input.step) }));
    const depth = 1 + Math.max(0, ...from.map((input) => input.depth));
    const follows = from.find((input) => !input.stream && laneEnds[input.lane] === input.depth);
    const free = laneEnds.findIndex((end, lane) => lane > from[0]?.lane && end < depth - 1);
    const lane = follows?.lane ?? (free >= 0 ? free : laneEnds.length);
    laneEnds[lane] = depth;
    places.set(step.name, { depth, lane });
  }
  return places;
}

function stepBox(step, { depth, lane }) {
  const busy = rate((sample) => sample.steps[step.index].busy_seconds);
  const flow = rate((sample) => sample.steps[step.index].in);
  const tone = { source: "blue", stateless: "faint", stateful: "violet", sink: "teal" }[step.kind];
  const stream = step.inputs.find((input) => input.stream)?.stream;
  const facts = [`${compact(step.in)} ${stream ?? "in"}`,
    step.keys > 0 && `${compact(step.keys)} key${step.keys > 1 ? "s" : ""}`,
    step.filtered > 0 && `${compact(step.filtered)} filtered`, step.late > 0 && `${compact(step.late)} late`];
  const worked = step.kind !== "source" && !stream;
  return html("div", { class: `step ${stream ? "minor faint" : tone}`, style: { "--depth": depth, "--lane": lane + 1 } },
    html("div", { class: "split" }, html("b", {}, step.name.split(/(?=\.)/).map((part) => [html("wbr", {}), part])),
      html("span", {}, `${compact(Math.round(10 * flow) / 10)}/s`)),
    html("p", { class: "details" }, step.details.map((detail) => html("span", {}, detail))),
    html("div", { class: "split" }, html("span", {}, facts.filter(Boolean).join(", ")),
      worked && html("span", { class: "note" }, `${Math.round(100 * busy)}% busy`)),
    worked && html("div", { class: "meter" }, share(busy > 0.8 ? "amber" : tone, busy)));
}

function edge(from, to, stream) {
  const across = to.offsetLeft >= from.offsetLeft + from.offsetWidth && innerWidth > 704;
  const port = (box, out) => across
    ? [box.offsetLeft + out * box.offsetWidth, box.offsetTop + box.offsetHeight / 2]
    : [box.offsetLeft + box.offsetWidth / 2, box.offsetTop + out * box.offsetHeight];
  const [[x1, y1], [x2, y2]] = [port(from, 1), port(to, 0)];
  const d = across
    ? `M${x1} ${y1}C${x1 + 20} ${y1} ${x1 + 8} ${y2} ${x1 + 28} ${y2}H${x2}m-6 -4l5 4l-5 4`
    : `M${x1} ${y1}C${x1} ${y1 + 12} ${x2} ${y1 + 2} ${x2} ${y1 + 15}V${y2}m-4 -6l4 5l4 -5`;
  return svg("path", { class: stream ? "aside" : "", d });
}

function showGraph(status) {
  const steps = worthShowing(status);
  const places = placesOf(steps);
  show("steps", steps.map((step) => stepBox(step, places.get(step.name))));
  const boxOf = (name) => byId("steps").children[steps.findIndex((step) => step.name === name)];
  show("edges", steps.map((step) => step.inputs.map((input) => edge(boxOf(input.step), boxOf(step.name), input.stream))));
  const waiting = Math.min(rate((sample) => sample.held_back_seconds), 1);
  show("pressure", waiting < 0.01 ? "no back-pressure"
    : pill(waiting > 0.5 ? "amber" : "faint", `back-pressure ${percent(waiting)} of the time`),
  steps.length < status.steps.length && `; ${counted(status.steps.length - steps.length, "plain step")} not shown`);
}
