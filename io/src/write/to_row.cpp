#include "tidemark/io/to_row.hpp"

#include <fmt/core.h>

#include <cmath>

#include "tidemark/io/detail/conversions.hpp"

namespace tidemark::io::detail {

Value unsigned_value(std::uint64_t number) {
  return std::in_range<std::int64_t>(number) ? Value::integer(static_cast<std::int64_t>(number))
                                             : Value::big_integer(std::to_string(number));
}

Value float_value(float number) {
  return Value::real(std::isfinite(number) ? parse_number(fmt::format("{}", number)).as_real() : number);
}

std::vector<OutputColumn> arrange_columns(const std::vector<std::string>& own_names, std::size_t key_count,
                                          const std::vector<std::string>& given_names,
                                          const StreamTraits& traits) {
  if (!given_names.empty() && given_names.size() != own_names.size()) {
    throw InvalidPipeline(
        fmt::format("the elements have {} columns, but {} names were given; name each column of "
                    "the key and of the value",
                    own_names.size(), given_names.size()));
  }
  const auto& names = given_names.empty() ? own_names : given_names;
  using enum OutputColumn::From;
  std::vector<OutputColumn> columns;
  columns.reserve(names.size());
  for (std::size_t i = 0; i < key_count; ++i) columns.push_back({names[i], position, i});
  if (traits.windowed || traits.panes) {
    columns.insert(columns.end(), {{"window_start", window_start}, {"window_end", window_end}});
  }
  for (std::size_t i = key_count; i < names.size(); ++i) columns.push_back({names[i], position, i});
  if (traits.panes) columns.insert(columns.end(), {{"timing", timing}, {"pane", pane}});
  if (traits.retracts) columns.push_back({"retract", retract});
  return columns;
}

}  // namespace tidemark::io::detail
