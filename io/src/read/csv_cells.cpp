#include "read/csv_cells.hpp"

#include <algorithm>
#include <bit>

#include "read/csv_quotes.hpp"
#include "read/formats.hpp"
#include "read/strides.hpp"

namespace tidemark::io::detail {

CsvCells::CsvCells(const CsvHeader& header)
    : header_(header), columns_(header.picked.size()), starts_(header.names.size() + 1) {}

template <class Strides, bool HasQuotes>
bool CsvCells::note_simple(const Loop& loop, std::string_view record, std::size_t row) {
  const auto [separator, quote, width, wanted_starts, starts, picks] = loop;
  std::size_t count = 1;
  // NOLINTBEGIN(misc-const-correctness): they change in a row that has quotes.
  QuotedBytes quoted;
  NextBytes cell_starts(true);
  NextBytes closed(false);
  // NOLINTEND(misc-const-correctness)
  for (std::size_t at = 0; at < record.size() && count <= width; at += stride_size) {
    const Word own = first_bits(record.size() - at);
    Word separators = Strides::equal(&record[at], separator) & own;
    if constexpr (HasQuotes) {
      const Word quotes = Strides::equal(&record[at], quote) & own;
      const Word inside = quoted.in_next_stride(quotes);
      separators &= ~inside;
      const Word opened_within = quotes & inside & ~cell_starts.after(separators);
      const Word closed_early = closed.after(quotes & ~inside) & own & ~separators;
      if ((opened_within | closed_early) != 0) return false;
    }
    const std::size_t end = count + static_cast<std::size_t>(std::popcount(separators));
    for (; count < std::min(end, wanted_starts); separators &= separators - 1)
      starts[count++] = static_cast<std::uint32_t>(at + 1 + lowest_bit(separators));
    count = end;
  }
  if (count != width || quoted.is_open()) return false;
  starts[width] = static_cast<std::uint32_t>(record.size() + 1);
  for (const auto [column, cells] : picks) {
    const char* const begin = record.data() + starts[column];
    const std::size_t size = starts[column + 1] - starts[column] - 1;
    const std::size_t quotes = HasQuotes && size > 0 && *begin == quote ? 1 : 0;
    cells[row] = {begin + quotes, size - 2 * quotes};
  }
  return true;
}

[[gnu::noinline]] bool CsvCells::note_any(std::string_view record, std::size_t row) {
  if (!header_.syntax.split(record, cells_) || cells_.size() != header_.names.size()) return false;
  for (const auto [column, cells] : picks_) {
    std::string_view cell = cells_[column].text;
    if (cells_[column].has_doubled_quotes) {
      std::string& plain =
          undoubled_.emplace_back(header_.syntax.undouble(cell)).append(record_padding, '\0');
      cell = {plain.data(), plain.size() - record_padding};
    }
    cells[row] = cell;
  }
  return true;
}

void CsvCells::scan(const char* text, std::span<const Located> records, std::span<bool> taken) {
  undoubled_.clear();
  picks_.clear();
  for (auto& cells : columns_) {
    cells.resize(std::max(cells.size(), records.size()));
    picks_.push_back({header_.picked[picks_.size()], cells.data()});
  }
  with_best_strides([&](auto strides) { note_rows(strides, text, records, taken); });
}

template <class Strides>
void CsvCells::note_rows(Strides /*strides*/, const char* text, std::span<const Located> records,
                         std::span<bool> taken) {
  const std::string_view all = span_of(text, records);
  const bool is_all_utf8 = is_padded_utf8(all);
  // The last picked cell ends where the next one starts.
  const std::size_t wanted_starts = header_.picked.empty() ? 0 : std::ranges::max(header_.picked) + 2;
  const Loop loop{header_.syntax.separator, header_.syntax.quote,
                  header_.names.size(),     wanted_starts,
                  starts_.data(),           picks_};
  const bool is_spaced = header_.syntax.spaced;
  const std::string_view header = header_.text;
  // No row has a quote before this.
  const char* quote = all.data() + (header_.syntax.quoting == CsvSyntax::Quoting::none ? all.size() : 0);
  for (std::size_t row = 0; row < records.size(); ++row) {
    const std::string_view record = records[row].in(text);
    if (quote <= record.data())
      quote = all.data() + std::min(all.find(loop.quote, record.data() - all.data()), all.size());
    const bool is_bare = quote >= record.data() + record.size();
    const bool is_simple = !is_spaced && (is_bare ? note_simple<Strides, false>(loop, record, row)
                                                  : note_simple<Strides, true>(loop, record, row));
    taken[row] =
        (is_simple || note_any(record, row)) && record != header && (is_all_utf8 || is_padded_utf8(record));
  }
}

}  // namespace tidemark::io::detail
