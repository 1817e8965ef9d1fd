#include "read/csv_quotes.hpp"

#include "read/strides.hpp"

namespace tidemark::io::detail {

bool has_a_row_a_line(std::string_view lines, const CsvSyntax& syntax) {
  if (syntax.quoting != CsvSyntax::Quoting::full || lines.find(syntax.quote) == std::string_view::npos)
    return true;
  return with_best_strides([&]<class Strides>(Strides /*strides*/) {
    QuotedBytes quoted;
    NextBytes may_open(true);
    for (std::size_t at = 0; at < lines.size(); at += stride_size) {
      const Word quotes = Strides::equal(&lines[at], syntax.quote);
      const Word newlines = Strides::equal(&lines[at], syntax.newline);
      const Word inside = quoted.in_next_stride(quotes);
      // A quote within a bare cell opens nothing, and so would upset the count.
      const Word strays =
          quotes & inside & ~may_open.after(quotes | newlines | Strides::equal(&lines[at], syntax.separator));
      if (((strays | (newlines & inside)) & first_bits(lines.size() - at)) != 0) return false;
    }
    return true;
  });
}

}  // namespace tidemark::io::detail
