#pragma once

#include <array>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "tidemark/io/detail/items.hpp"
#include "tidemark/io/format.hpp"
#include "tidemark/source.hpp"

namespace tidemark::io::detail {

/// Makes a record of each item of a list: see `FormatOptions::unnest`. Safe on several threads at once.
class Unnester {
 public:
  static constexpr std::array file_fields{Field::file, Field::line_number};

  /// `place_fields` name what comes from a record's place, and not from its contents.
  Unnester(const std::vector<Field>& fields, std::string path,
           std::span<const std::string_view> place_fields);
  ~Unnester();

  /// What is to be decoded of the records that hold the lists.
  [[nodiscard]] const std::vector<Field>& envelope_fields() const;

  /// Adds envelopes, and says which of them are parts of one record.
  using Decode = std::function<void(Records<Row>& envelopes, Items& within)>;

  /// Adds what becomes of the envelopes that `decode` gives.
  void expand(const Decode& decode, Records<Row>& records, Items& items) const;

  // As in `InputFormat`.
  void finish() const;
  [[nodiscard]] std::string save() const;
  void restore(std::string_view saved);

 private:
  struct Shared;
  class Expansion;

  std::unique_ptr<Shared> shared_;
};

}  // namespace tidemark::io::detail
