// Avro's records all have their fields in one order, so a scan reads one field of every record before it
// goes on to the next. The schema is then looked at once for all, and no record's read waits for another's.
// At a union the records part, and each branch is scanned for those that picked it.

#include "avro/scanner.hpp"

#include <boost/container/static_vector.hpp>

#include <algorithm>
#include <bit>
#include <map>
#include <numeric>
#include <utility>

#include "avro/datum.hpp"
#include "avro/row_decoder.hpp"
#include "tidemark/io/detail/value_path.hpp"

namespace tidemark::io::detail::avro {
namespace {

class AvroScanner final : public SchemaDecoder {
 public:
  AvroScanner(SharedSchema writer, SharedSchema reader, const WantedFields& wanted,
              std::span<ScannedField> found)
      : SchemaDecoder(wanted, found), plain_(std::move(writer), std::move(reader), wanted) {}

  void decode(std::string_view record, Row& row) override { plain_.decode(record, row); }
  [[nodiscard]] bool has(std::string_view name) const override { return plain_.has(name); }
  [[nodiscard]] std::vector<std::string> names() const override { return plain_.names(); }

 private:
  using Plan = RowDecoder::Plan;
  using Picked = std::span<const std::uint16_t>;
  using PickedList = boost::container::static_vector<std::uint16_t, scan_size>;

  void scan_fields(const char* text, std::span<const Located> records, std::span<bool> taken) override {
    if (plain_.refuses_all()) return;
    cursors_.clear();
    for (const Located& record : records) cursors_.emplace_back(record.in(text));
    taken_ = taken;
    std::ranges::fill(taken, true);
    PickedList all(records.size());
    std::iota(all.begin(), all.end(), std::uint16_t{0});
    follow(plain_.plan(), {all.data(), all.size()}, 0);
    for (std::size_t i = 0; i < records.size(); ++i) taken[i] = taken[i] && cursors_[i].rest().empty();
  }

  /// Calls `step(cursor, record)` for those that are still good. One that makes it throw is declined.
  template <class Step>
  void each(Picked records, const Step& step) {
    for (const std::size_t record : records) {
      try {
        if (taken_[record]) step(cursors_[record], record);
      } catch (const BadInput&) {
        taken_[record] = false;
      }
    }
  }

  /// Calls `enter(branch, records)` for each branch of a union that some pick.
  template <class Enter>
  void each_branch(const Type& type, Picked records, const Enter& enter) {
    std::array<std::size_t, scan_size> picks;  // NOLINT(*-member-init): only those that are set are read.
    each(records,
         [&](Cursor& cursor, std::size_t record) { picks[record] = cursor.choice(type.branches.size()); });
    for (std::size_t branch = 0; branch < type.branches.size(); ++branch) {
      PickedList picked;
      for (const std::uint16_t record : records) {
        if (taken_[record] && picks[record] == branch) picked.push_back(record);
      }
      if (!picked.empty()) enter(branch, Picked{picked.data(), picked.size()});
    }
  }

  void follow(const Plan& plan, Picked records, std::size_t depth) {
    switch (plan.action) {
      case Plan::Action::skip: pass(*plan.type, records, depth); break;
      case Plan::Action::keep:
        keep(*plan.conversion, scanned(plan.paths.front().slot), records, depth);
        break;
      case Plan::Action::search:
        each(records, [&](Cursor& cursor, std::size_t record) {
          const Value value = read(*plan.conversion, cursor, depth);
          for (const auto& [rest, slot] : plan.paths) scanned(slot).set(record, value_at(value, rest));
        });
        break;
      case Plan::Action::enter_record:
        for (const Plan& part : plan.parts) follow(part, records, depth + 1);
        for (const auto& [rest, slot] : plan.paths) {
          const Value by_default = value_at(plan.conversion->members, rest);
          for (const std::size_t record : records) scanned(slot).set(record, by_default);
        }
        break;
      case Plan::Action::enter_union:
        each_branch(*plan.type, records,
                    [&](std::size_t branch, Picked picked) { follow(plan.parts[branch], picked, depth); });
    }
  }

  void pass(const Type& type, Picked records, std::size_t depth) {
    switch (type.kind) {
      case Type::Kind::int32:
      case Type::Kind::int64:
      case Type::Kind::enumeration:
        each(records, [](Cursor& cursor, std::size_t) { cursor.integer(); });
        break;
      case Type::Kind::bytes:
      case Type::Kind::string: each(records, [](Cursor& cursor, std::size_t) { cursor.bytes(); }); break;
      default: each(records, [&](Cursor& cursor, std::size_t) { skip(type, cursor, depth); });
    }
  }

  void keep(const Conversion& conversion, ScannedField& field, Picked records, std::size_t depth) {
    if (conversion.refusal.empty() && conversion.writer->kind == Type::Kind::choice) {
      each_branch(*conversion.writer, records, [&](std::size_t branch, Picked picked) {
        keep(*conversion.branches[branch], field, picked, depth);
      });
    } else if (!conversion.refusal.empty() || !keep_if_plain(conversion, field, records)) {
      each(records,
           [&](Cursor& cursor, std::size_t record) { field.set(record, read(conversion, cursor, depth)); });
    }
  }

  /// Returns false, having read nothing, unless the type is one of the usual ones that need no `Value`.
  bool keep_if_plain(const Conversion& conversion, ScannedField& field, Picked records) {
    const Logical logical = conversion.logical;
    if (conversion.writer->kind != conversion.reader->kind) return false;
    if (logical && logical.kind != Logical::Kind::timestamp) return false;
    const auto keep_words = [&](Value::Kind kind, const auto& word_from) {
      each(records,
           [&](Cursor& cursor, std::size_t record) { field.set_word(record, kind, word_from(cursor)); });
      return true;
    };
    switch (conversion.writer->kind) {
      case Type::Kind::null: return true;
      case Type::Kind::boolean:
        return keep_words(Value::Kind::boolean, [](Cursor& cursor) { return cursor.boolean() ? 1 : 0; });
      case Type::Kind::int32:
        return keep_words(Value::Kind::integer, [](Cursor& cursor) { return cursor.int32(); });
      case Type::Kind::int64:
        if (!logical)
          return keep_words(Value::Kind::integer, [](Cursor& cursor) { return cursor.integer(); });
        return keep_words(Value::Kind::time,
                          [&](Cursor& cursor) { return milliseconds_of(logical, cursor.integer()); });
      case Type::Kind::float64:
        return keep_words(Value::Kind::real,
                          [](Cursor& cursor) { return std::bit_cast<std::int64_t>(cursor.real<double>()); });
      case Type::Kind::bytes:
      case Type::Kind::string:
        each(records, [&](Cursor& cursor, std::size_t record) { field.set_text(record, cursor.bytes()); });
        return true;
      case Type::Kind::enumeration: keep_symbols(conversion, field, records); return true;
      default: return false;
    }
  }

  static std::int64_t milliseconds_of(Logical unit, std::int64_t count) {
    if (unit.scale == 3 && count > 0 && count < max_duration.count()) return count;
    return interpret(unit, count).as_time().time_since_epoch().count();
  }

  void keep_symbols(const Conversion& conversion, ScannedField& field, Picked records) {
    std::vector<std::string_view>& symbols = symbols_[&conversion];
    for (const Value& symbol : std::span(conversion.symbols).subspan(symbols.size()))
      symbols.push_back(symbol.is_text() ? padded(symbol.as_text()) : std::string_view{});
    each(records, [&](Cursor& cursor, std::size_t record) {
      const std::string_view symbol = symbols[cursor.choice(symbols.size())];
      cursor.spend(symbol.size());
      field.set_text(record, symbol);
      taken_[record] = symbol.data() != nullptr;
    });
  }

  RowDecoder plain_;
  std::map<const Conversion*, std::vector<std::string_view>>
      symbols_;  // Without data if the reader lacks it.

  // The state of the scan that is under way.
  std::vector<Cursor> cursors_;
  std::span<bool> taken_;
};

}  // namespace

std::unique_ptr<SchemaDecoder> message_decoder(SharedSchema writer, SharedSchema reader,
                                               const WantedFields& wanted_fields,
                                               std::span<ScannedField> scanned) {
  return std::make_unique<AvroScanner>(std::move(writer), std::move(reader), wanted_fields, scanned);
}

}  // namespace tidemark::io::detail::avro
