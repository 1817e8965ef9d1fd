// The latest late and bad records.

const mostDrops = 5;

/** By kind: the records that are shown while the list is paused, and those of them that are shown whole. */
const dropLists = { late: { paused: null, opened: new Set() }, bad: { paused: null, opened: new Set() } };

const dropsShown = (kind) => dropLists[kind].paused ?? latest[`${kind}_samples`].slice(-mostDrops).reverse();

function dropSample(kind, drop, index) {
  const why = drop.reason ??
    `${duration(timeOf(drop.watermark) - timeOf(drop.time))} behind the watermark, too late for ${drop.step}`;
  const isOpen = dropLists[kind].opened.has(drop);
  return html("div", { class: "sample" }, html("b", {}, drop.place ?? `A row in ${drop.step}`), ": ", why,
    drop.record && html("div", { class: "record" },
      html("code", { class: isOpen ? "whole" : "" }, isOpen ? drop.record : drop.record.slice(0, 400)),
      html("button", { "data-kind": kind, "data-index": index }, isOpen ? "Show less" : "Show whole")),
    isOpen && !drop.is_whole && note(`This is only the start of its ${bytes(drop.record_bytes)}.`));
}

function dropCard(title, kind) {
  const { paused } = dropLists[kind];
  const shown = dropsShown(kind);
  const place = latest[`${kind}_kept_in`];
  const none = latest[kind] > 0 ? `None in this run, and ${whole(latest[kind])} in earlier ones.` : "None so far.";
  return html("section", { class: "card", id: kind },
    html("h2", {}, title, " ", html("small", {}, paused ? "paused" : "the latest first"),
      shown.length > 0 && html("button", { "data-kind": kind }, paused ? "Resume" : "Pause")),
    html("div", {}, shown.length > 0 ? shown.map((drop, i) => dropSample(kind, drop, i)) : note(none)),
    html("p", { class: "note kept" }, place
      ? ["All are kept in ", html("code", {}, place), "."]
      : withCode(`They are not kept. To keep them, give the job a --${kind}-output.`)));
}

const showDrops = () => show("drops", dropCard("Late records", "late"), dropCard("Bad records", "bad"));

// To open a record also pauses its list, which would else move on while the record is read.
addEventListener("click", ({ target }) => {
  const { kind, index } = target.dataset;
  if (!kind) return;
  const list = dropLists[kind];
  if (index === undefined && list.paused) {
    list.paused = null;
    list.opened.clear();
  } else {
    list.paused = dropsShown(kind);
    const drop = list.paused[index];
    if (drop && !list.opened.delete(drop)) list.opened.add(drop);
  }
  showDrops();
});
