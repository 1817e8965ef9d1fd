#pragma once

#include <concepts>
#include <string>
#include <string_view>
#include <utility>

#include "tidemark/io/mapping.hpp"
#include "tidemark/io/value.hpp"
#include "tidemark/source.hpp"

// Every format decodes rows. A `Fill` makes a source's records of them, and saves what it has inferred.

namespace tidemark::sources::detail {

struct FillRow {
  void operator()(const std::invocable<Records<Row>&> auto& decode, Records<Row>& records) const {
    decode(records);
  }
  static std::string save() { return {}; }
  static void restore(std::string_view /*saved*/) {}
};

template <class T>
struct FillStruct {
  void operator()(const std::invocable<Records<Row>&> auto& decode, Records<T>& records) const {
    using Kind = tidemark::detail::Entry::Kind;
    io::detail::Vectors rows;
    tidemark::detail::Entries entries;
    Records<Row> decoded{rows, entries};
    decode(decoded);

    tidemark::detail::Entries& out = records.entries();
    out.events = std::move(entries.events);
    for (std::size_t item = 0; item < entries.size(); ++item) {
      const tidemark::detail::Entry entry = entries[item];
      if (entry.kind == Kind::record) {
        const auto read = [&](T& value) {
          rows.with(entries.row(item), [&](const Row& row) { reader.read(row, value); });
        };
        records.build(read, entry.time, entry.arrival);
      } else if (entry.kind == Kind::bad) {
        records.reject(std::move(entries.reasons[item]));
      } else {
        out.add_without_value(entry);
      }
      if (entry.bundled) out.bundled.set(item, 1);
      if (entry.stray && out[item].is_record()) out.strays.set(item, 1);
    }
  }

  std::string save() const { return reader.save(); }
  void restore(std::string_view saved) { reader.restore(saved); }

  StructReader<T> reader;
};

}  // namespace tidemark::sources::detail
