#include "read/record_decoder.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "tidemark/error.hpp"

namespace tidemark::io::detail {

RecordDecoder::Reasons RecordDecoder::decode_all(const WantedFields& wanted_fields, const char* text,
                                                 std::span<const Located> records, std::span<Vector> fields) {
  Reasons reasons;
  Row row;
  const auto decode_alone = [&](std::size_t index) {
    row.assign(wanted_fields.size, {});
    try {
      decode_declined(records[index].in(text), row);
    } catch (const BadInput& error) {
      reasons.emplace(index, error.what());
      row.assign(wanted_fields.size, {});
    }
    for (const WantedFields::Wanted& wanted : wanted_fields.named)
      fields[wanted.slot].push_back(std::move(row[wanted.slot]));
    if (const auto whole = wanted_fields.whole_record) fields[*whole].push_back(std::move(row[*whole]));
  };

  for (std::size_t done = 0; done < records.size(); done += scan_size) {
    const std::size_t size = std::min(scan_size, records.size() - done);
    std::array<bool, scan_size> taken{};
    if (!wanted_fields.whole_record) scan(text, records.subspan(done, size), std::span(taken).first(size));
    for (std::size_t first = 0, end = 0; first < size; first = end + 1) {
      end = std::min(std::string_view(reinterpret_cast<const char*>(taken.data()), size).find('\0', first),
                     size);
      for (std::size_t i = 0; end > first && i < wanted_fields.named.size(); ++i)
        push_scanned(i, first, end - first, fields[wanted_fields.named[i].slot]);
      if (end < size) decode_alone(done + end);
    }
  }
  return reasons;
}

}  // namespace tidemark::io::detail
