#pragma once

#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace tidemark::report {

using Attributes = std::initializer_list<std::pair<std::string_view, std::string_view>>;

/// A piece of HTML or SVG. Text that becomes one is escaped, so only `element` and `trusted` make tags.
class Html {
 public:
  Html() = default;
  Html(std::string_view text);
  Html(const std::string& text) : Html(std::string_view{text}) {}
  Html(const char* text) : Html(std::string_view{text}) {}

  /// Takes markup without escaping it. It is for the program's own literals, such as a style sheet.
  [[nodiscard]] static Html trusted(std::string markup);

  [[nodiscard]] const std::string& markup() const { return markup_; }

  Html& operator+=(const Html& more) {
    markup_ += more.markup_;
    return *this;
  }

  friend Html operator+(Html first, const Html& second) { return std::move(first += second); }

 private:
  std::string markup_;
};

/// The tag and the attributes' names must be literals. The values can be any text.
[[nodiscard]] Html element(std::string_view tag, Attributes attributes, const Html& content);
[[nodiscard]] Html element(std::string_view tag, const Html& content);

/// The first row is the heading. Columns after the first `text_columns` are aligned as numbers.
[[nodiscard]] Html table(const std::vector<std::vector<std::string>>& rows, std::size_t text_columns = 1);

/// Puts charts side by side, as far as the screen allows.
[[nodiscard]] Html gallery(const Html& charts);

/// A whole document, light or dark as the reader prefers, that can load nothing and run no script. `style`
/// may use the colours `--ink`, `--faint`, `--rule`, `--paper` and `--series-0` to `--series-7`.
[[nodiscard]] std::string page(std::string_view title, const Html& body, const Html& style = {});

}  // namespace tidemark::report
