#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "read/record_decoder.hpp"

namespace tidemark::io::detail {

/// What a scan has found of one field, in each of its records. A record's last value is the one that counts.
class ScannedField {
 public:
  using Kind = Value::Kind;

  /// Makes the first `count` null.
  void reset(std::size_t count);

  /// A boolean, an integer, a real or a time, as `Vector::words` has it.
  void set_word(std::size_t record, Kind kind, std::int64_t word) {
    kinds_[record] = kind;
    words_[record] = word;
  }

  /// The text must be followed by `record_padding` bytes that can be read, and last until it is pushed.
  void set_text(std::size_t record, std::string_view text) {
    kinds_[record] = Kind::text;
    texts_[record] = text;
  }

  void set(std::size_t record, Value value);

  void push(std::size_t first, std::size_t count, Vector& values);

 private:
  /// In place of a kind, for what is in `others_`.
  static constexpr Kind other = Kind::list;

  template <class T>
  using PerRecord = std::array<T, RecordDecoder::scan_size>;

  PerRecord<Kind> kinds_{};
  PerRecord<std::int64_t> words_{};
  PerRecord<std::string_view> texts_{};  // A null's has no data.
  std::vector<Value> others_;
};

/// A decoder of the binary records of one schema. Its `decode` throws `Malformed` for bytes that do not fit.
class SchemaDecoder : public RecordDecoder {
 public:
  /// Whether a record can have the field or the dotted path.
  [[nodiscard]] virtual bool has(std::string_view name) const = 0;

  /// Names and paths to suggest in place of one that it lacks.
  [[nodiscard]] virtual std::vector<std::string> names() const = 0;

 protected:
  /// `scanned` has one for each slot of the wanted fields, and the decoders of one thread may share it. Both
  /// must outlive this.
  SchemaDecoder(const WantedFields& wanted_fields, std::span<ScannedField> scanned)
      : wanted_fields_(wanted_fields), scanned_(scanned) {}

  [[nodiscard]] const WantedFields& wanted_fields() const { return wanted_fields_; }
  [[nodiscard]] ScannedField& scanned(std::size_t slot) const { return scanned_[slot]; }

  /// A copy of a schema's own text, such as a symbol, that `ScannedField::set_text` can take.
  [[nodiscard]] std::string_view padded(std::string_view text) {
    return std::string_view(texts_.emplace_back(text).append(record_padding, '\0')).substr(0, text.size());
  }

 private:
  /// As `scan`, with all fields null to begin with.
  virtual void scan_fields(const char* text, std::span<const Located> records, std::span<bool> taken) = 0;

  void scan(const char* text, std::span<const Located> records, std::span<bool> taken) final;
  void push_scanned(std::size_t field, std::size_t first, std::size_t count, Vector& values) final;

  const WantedFields& wanted_fields_;
  std::span<ScannedField> scanned_;
  std::deque<std::string> texts_;
};

}  // namespace tidemark::io::detail
