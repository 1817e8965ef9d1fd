#include "tidemark/report/html.hpp"

#include <fmt/core.h>

#include <boost/nowide/utf/utf.hpp>

namespace tidemark::report {
namespace {

namespace utf = boost::nowide::utf;

constexpr std::string_view style_sheet = R"(
:root { color-scheme: light dark; --paper: #fff; --ink: #1c2128; --faint: #59636e; --rule: #dde2e7;
  --series-0: #0969da; --series-1: #b84a05; --series-2: #1a7f37; --series-3: #a63ec5;
  --series-4: #cf222e; --series-5: #087880; --series-6: #9a6700; --series-7: #6e7781; }
@media (prefers-color-scheme: dark) { :root { --paper: #0f1318; --ink: #e6edf3; --faint: #9aa5b1; --rule: #2c333b;
  --series-0: #58a6ff; --series-1: #ffa04d; --series-2: #56d364; --series-3: #d2a8ff;
  --series-4: #ff7b72; --series-5: #39c5cf; --series-6: #e3c341; --series-7: #9aa5b1; } }
body { margin: 0 auto; padding: 1rem; max-width: 68rem; background: var(--paper); color: var(--ink);
  font: 15px/1.5 system-ui, sans-serif; overflow-wrap: anywhere; }
h1 { font-size: 1.5rem; } h2 { font-size: 1.15rem; margin-top: 2rem; }
.scroll { overflow-x: auto; margin: 1rem 0; }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; overflow-wrap: normal; }
th, td { padding: .25rem .6rem; border-bottom: 1px solid var(--rule); text-align: left; }
th { color: var(--faint); font-weight: 600; } .number { text-align: right; white-space: nowrap; }
.gallery { display: grid; gap: 0 2rem; grid-template-columns: repeat(auto-fill, minmax(min(100%, 24rem), 1fr)); }
figure { margin: 1rem 0; max-width: 34rem; } figcaption { font-weight: 600; }
figure svg { display: block; width: 100%; font-size: 13px; fill: var(--faint); }
svg .rule { stroke: var(--rule); } svg .mark { fill: currentColor; }
svg .curve { fill: none; stroke: currentColor; stroke-width: 2; stroke-linejoin: round; }
.legend { display: flex; flex-wrap: wrap; gap: 0 1rem; font-size: 13px; }
.legend i { display: inline-block; width: .7em; height: .7em; margin-right: .4em; background: currentColor; }
)";

bool is_text(utf::code_point character) {
  if (character == utf::illegal || character == utf::incomplete) return false;
  return character >= ' ' || character == '\n' || character == '\t';
}

}  // namespace

Html::Html(std::string_view text) {
  while (!text.empty()) {
    const char* end = text.data();
    const utf::code_point character = utf::utf_traits<char>::decode(end, text.data() + text.size());
    const std::size_t size = is_text(character) ? end - text.data() : 1;
    if (!is_text(character)) {
      markup_ += "\uFFFD";
    } else if (std::string_view{"<>&\"'"}.find(text.front()) != std::string_view::npos) {
      markup_ += fmt::format("&#{};", character);
    } else {
      markup_ += text.substr(0, size);
    }
    text.remove_prefix(size);
  }
}

Html Html::trusted(std::string markup) {
  Html html;
  html.markup_ = std::move(markup);
  return html;
}

Html element(std::string_view tag, Attributes attributes, const Html& content) {
  std::string listed;
  for (const auto& [name, value] : attributes)
    listed += fmt::format(R"( {}="{}")", name, Html{value}.markup());
  return Html::trusted(fmt::format("<{0}{1}>{2}</{0}>", tag, listed, content.markup()));
}

Html element(std::string_view tag, const Html& content) { return element(tag, {}, content); }

Html table(const std::vector<std::vector<std::string>>& rows, std::size_t text_columns) {
  Html lines;
  for (const auto& row : rows) {
    const std::string_view tag = &row == rows.data() ? "th" : "td";
    Html cells;
    for (std::size_t i = 0; i < row.size(); ++i)
      cells += i < text_columns ? element(tag, row[i]) : element(tag, {{"class", "number"}}, row[i]);
    lines += element("tr", cells) + "\n";
  }
  return element("div", {{"class", "scroll"}}, element("table", lines));
}

Html gallery(const Html& charts) { return element("div", {{"class", "gallery"}}, charts); }

std::string page(std::string_view title, const Html& body, const Html& style) {
  return fmt::format(R"(<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>{0}</title>
<style>{1}{2}</style>
</head>
<body>
<h1>{0}</h1>
{3}
</body>
</html>
)",
                     Html{title}.markup(), style_sheet, style.markup(), body.markup());
}

}  // namespace tidemark::report
