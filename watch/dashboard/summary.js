// The banners and the tiles.

const hasEnded = (status) => status.phase === "finished" || status.phase === "failed";

const banner = (tone, heading, aside, explanation, remedy) =>
  html("section", { class: `card verdict ${tone}` },
    html("h2", {}, heading, " ", html("small", {}, aside)),
    html("p", { class: "explanation" }, explanation),
    remedy && note(withCode(remedy)));

/** What is to be said of the run as a whole, if that matters more than its watermarks. */
function newsOf(status, isInTouch) {
  const at = `at ${clockTime(status.time)} UTC`;
  const next = status.checkpoint?.number && `A new run goes on from checkpoint ${whole(status.checkpoint.number)}.`;
  if (status.phase === "failed") {
    return { word: "Failed", tone: "red", heading: "The run has failed", at, reason: status.failure, next };
  }
  if (status.phase === "finished" && status.interrupted) {
    return { word: "Stopped", tone: "blue", heading: "The run was stopped", at, next,
      reason: "It was asked to stop, and ended in good order." };
  }
  if (status.phase === "finished") {
    return { word: "Finished", tone: "blue", heading: "The run has finished", at,
      reason: `It came to the end of its input, after ${counted(status.read, "record")}.` };
  }
  if (!isInTouch) {
    return { word: "No answer", tone: "red", heading: "The run does not answer", at: `last heard ${at}`,
      reason: "It may have been killed, or be out of reach. The figures below are the last that it gave." };
  }
  if (status.phase === "standby") {
    return { word: "Standby", tone: "blue", heading: "This run stands by", at: "",
      reason: "Another run has the state directory. This one takes over when that ends." };
  }
  if (status.sources.length === 0) {
    return { word: "Starting", tone: "blue", heading: "The run is starting", at: "",
      reason: status.checkpoint ? "It is restoring its state and opening its input." : "It is opening its input." };
  }
  return null;
}

function verdict(source) {
  const tone = source.stalled ? "amber" : source.cause === "moving" ? "green" : "blue";
  const aside = [`source ${source.name}`, source.watermark && `, at ${clockTime(source.watermark)} UTC`];
  return banner(tone, source.stalled ? "The watermark is stalled" : "Watermark", aside, source.explanation,
    source.remedy);
}

const tile = (name, value, detail, tone = "") =>
  html("div", { class: `card tile ${tone}` }, note(name), html("b", {}, value), html("small", {}, detail));

/** That of the source with most still to do. Only the end of its input is all of it. */
function progressTile({ sources }, tone) {
  const shares = sources.map(({ ended, progress }) => (ended ? 1 : Math.min(progress?.read / progress?.total, 0.99)));
  const least = Math.min(...shares);
  return isFinite(least)
    ? tile("Input read", `${Math.floor(100 * least)}%`, "of bounded input", tone)
    : tile("Input read", "–", "its size is not known", tone);
}

function timeTile(status) {
  const live = status.sources.filter((source) => source.live && !source.ended);
  const tone = status.sources.some((source) => source.stalled) ? "amber" : "";
  if (live.length === 0) return progressTile(status, tone);
  const lag = timeOf(status.time) - Math.min(...live.map((source) => timeOf(source.watermark)));
  if (isNaN(lag)) return tile("Watermark lag", "–", "no watermark yet", tone);
  const unread = sum(live.map(({ progress }) => (progress ? progress.total - progress.read : 0)));
  const detail = [lag < 0 ? "ahead of the clock" : "behind the clock", unread > 0 && `, ${compact(unread)} unread`];
  return tile(lag < 0 ? "Watermark" : "Watermark lag", duration(Math.abs(lag)), detail, tone);
}

function tiles(status) {
  const dropped = (name, count, tone) =>
    tile(name, whole(count), `${percent(count / Math.max(status.read, 1))} of records`, count > 0 ? tone : "");
  const { checkpoint } = status;
  return [
    tile("Records", `${compact(Math.round(10 * rate((sample) => sample.read)) / 10)}/s`, `${whole(status.read)} read`),
    timeTile(status),
    dropped("Late", status.late, "red"),
    dropped("Bad", status.bad, "red"),
    tile("Keys in state", whole(sum(status.steps.map((step) => step.keys ?? 0))),
      `${bytes(status.memory_bytes)} of memory`),
    checkpoint?.number
      ? tile("Checkpoint", `${duration(Math.ceil(checkpoint.age_seconds))} ago`,
        [`no. ${whole(checkpoint.number)}`, status.state_bytes && `, ${bytes(status.state_bytes)} on disk`])
      : tile("Checkpoint", "–", checkpoint ? "none yet" : "the run keeps no state"),
  ];
}
