// Following the run.

const historySeconds = 600;
const rateSeconds = 5;

/** A run that ends waits until each page that names itself has asked once more. */
const viewer = Math.random().toString(36).slice(2);

let samples = [];
let latest = null;
let isInTouch = false;

/** How much a count has grown each second, lately. */
function rate(countOf) {
  const now = samples.at(-1);
  const then = samples.findLast((sample) => sample.uptime_seconds <= now.uptime_seconds - rateSeconds) ?? samples[0];
  const seconds = now?.uptime_seconds - then?.uptime_seconds;
  return seconds > 0 && isInTouch && !hasEnded(latest) ? (countOf(now) - countOf(then)) / seconds : 0;
}

function render() {
  const status = latest;
  const news = newsOf(status, isInTouch);
  const word = news?.word ?? (status.sources.some((source) => source.stalled) && "Stalled");
  document.title = [news && hasEnded(status) ? `${word}: ${news.reason}` : word, status.title].filter(Boolean).join(" · ");
  show("title", status.title);
  show("phase", pill(news?.tone ?? "green", news?.word.toLowerCase() ?? status.phase), " ",
    html("small", {}, `${duration(Math.floor(status.uptime_seconds))}, ${counted(status.threads, "thread")}`));
  show("verdicts", news ? banner(news.tone, news.heading, news.at, news.reason, news.next || null)
    : status.sources.map(verdict));

  // Until the state is restored there are only zeros, which would read as if it were lost.
  document.body.classList.toggle("blank", status.steps.length === 0);
  if (status.steps.length === 0) return;
  show("tiles", tiles(status));
  show("sources", status.sources.map((source, i) => !news && !source.batch && !source.ended &&
    html("div", { class: "row" }, lagChart(source, i), splitTable(source))));
  showGraph(status);
  show("outcomes", status.sources.filter((source) => !source.batch).map(latenessChart), panes(status), counters(status));
  showDrops();
}

async function get(path) {
  const response = await fetch(path, { signal: AbortSignal.timeout(10000) });
  return response.json();
}

function keep({ time, uptime_seconds: uptime, read, held_back_seconds: heldBack, sources, steps }) {
  if (sources.length === 0 || steps.length === 0) return;
  samples = [...samples.filter((sample) => sample.uptime_seconds > uptime - historySeconds), {
    time, uptime_seconds: uptime, read, held_back_seconds: heldBack, steps,
    sources: sources.map((source) => ({ watermark: source.watermark, splits: slowest(source) })),
  }];
}

async function poll() {
  try {
    // What answers after a silence may be another run.
    const history = isInTouch ? samples : await get("history");
    const status = await get(`status?viewer=${viewer}`);
    samples = status.uptime_seconds < history.at(-1)?.uptime_seconds ? [] : history;
    keep(latest = status);
    isInTouch = true;
  } catch {
    isInTouch = false;
  }
  setTimeout(poll, 1000);
  latest ? render() : show("phase", pill("red", "no answer"));
}

addEventListener("resize", () => latest && render());
poll();
