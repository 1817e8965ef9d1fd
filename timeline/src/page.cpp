#include "tidemark/timeline/page.hpp"

#include <array>

#include "picture.hpp"

namespace tidemark::timeline {
namespace {

using report::element;
using report::Html;

constexpr std::size_t most_record_bytes = 300;

constexpr std::string_view style_sheet = R"(
.on_time { color: var(--series-0); } .early { color: var(--series-5); } .late { color: var(--series-1); }
.dropped { color: var(--series-4); } .withdrawn { color: var(--faint); } .watermark { color: var(--series-2); }
svg { display: block; width: 100%; font-size: 12px; fill: var(--faint); }
.middle { text-anchor: middle; } .end { text-anchor: end; } .title { font-size: 13px; }
.window { fill: var(--series-0); fill-opacity: .08; stroke: var(--series-0); stroke-opacity: .3; }
path.watermark, .cross, .pane { fill: none; stroke: currentColor; stroke-width: 2.5; stroke-linejoin: round; }
.pane { stroke-width: 4; } .pane.withdrawn { stroke-width: 2; stroke-dasharray: 5 3; }
.pane.outdated { stroke-width: 2; opacity: .5; }
.record { fill: currentColor; stroke: var(--paper); stroke-width: 1; }
.value { fill: currentColor; font-weight: 700; stroke: var(--paper); stroke-width: 3; paint-order: stroke; }
.legend { margin: .5rem 0 1rem; color: var(--faint); } .legend b { margin-right: .3em; }
table { width: 100%; font-size: 14px; overflow-wrap: anywhere; } td { vertical-align: top; }
th, td:nth-child(2), td:nth-child(3) { white-space: nowrap; } td:first-child { min-width: 11rem; }
td code { display: block; height: 1.5em; overflow: hidden; color: var(--faint); font-size: 12px;
  word-break: break-all; } td:hover code { height: auto; }
.narrow { display: none; }
@media (max-width: 40rem) { .wide, th { display: none; } .narrow { display: block; }
  tr { display: block; padding: .4rem 0; border-bottom: 1px solid var(--rule); } tr:first-child { padding: 0; }
  td { display: block; padding: 0; border: 0; } td:empty { display: none; }
  td[title] { color: var(--faint); } td[title]::before { content: attr(title) " "; } }
)";

Html legend() {
  constexpr auto entries =
      std::to_array<std::array<std::string_view, 3>>({{"on_time", "●", "record"},
                                                      {"late", "●", "behind the watermark"},
                                                      {"dropped", "✕", "dropped"},
                                                      {"watermark", "╱", "watermark"},
                                                      {"on_time", "▢", "open window"},
                                                      {"early", "▬", "early pane"},
                                                      {"on_time", "▬", "on-time pane"},
                                                      {"late", "▬", "late pane"},
                                                      {"on_time", "─", "withdrawn later"},
                                                      {"withdrawn", "┅", "retraction"}});
  Html all;
  for (const auto& [kind, symbol, meaning] : entries)
    all += element("span", element("b", {{"class", kind}}, symbol) + meaning);
  return element("div", {{"class", "legend"}}, all);
}

Html row_of(const TraceEvent& event, TimeStyle style) {
  const auto [subject, time, watermark, outcome] = text_of(event, style);
  const std::string_view colour = event.stamp.retraction ? "withdrawn" : to_string(event.stamp.pane.timing);
  const bool has_record = is_element(event) && !event.value.empty();
  return element(
      "tr",
      element("td", is_element(event) ? subject : element("b", {{"class", colour}}, subject)) +
          element("td", {{"title", "time"}}, time) + element("td", {{"title", "watermark"}}, watermark) +
          element("td", {{"class", event.kind == TraceEvent::Kind::late ? "dropped" : ""}},
                  outcome + (has_record ? element("code", event.value.substr(0, most_record_bytes)) : "")));
}

Html section_html(const Section& section, TimeStyle style) {
  const Scene scene{section.events};
  Html headings;
  for (const char* heading : {"What", "Event time", "Watermark", "What happened"})
    headings += element("th", heading);
  Html rows = element("tr", headings);
  for (const TraceEvent& event : section.events) {
    if (event.kind != TraceEvent::Kind::watermark) rows += row_of(event, style) + "\n";
  }
  return element("h2", section.title) + element("div", {{"class", "wide"}}, picture_of(scene, style, 1000)) +
         element("div", {{"class", "narrow"}}, picture_of(scene, style, 360)) + legend() +
         element("table", rows);
}

}  // namespace

std::string page_of(std::string_view title, std::string_view preface, const std::vector<Section>& sections,
                    TimeStyle style) {
  Html body = element("p", preface);
  for (const Section& section : sections) body += section_html(section, style);
  return report::page(title, body, Html::trusted(std::string{style_sheet}));
}

}  // namespace tidemark::timeline
