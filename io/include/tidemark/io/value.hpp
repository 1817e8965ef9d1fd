#pragma once

#include <boost/container/small_vector.hpp>

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "tidemark/codec.hpp"
#include "tidemark/time.hpp"

namespace tidemark {

struct Member;

/// A field of a record whose shape is known only at run time. It is 24 bytes, owns its contents, and
/// allocates only for lists, objects and text of over 22 bytes. Moving from it leaves null.
class Value {
 public:
  enum class Kind : std::uint8_t {
    null,
    boolean,
    integer,
    real,
    time,
    text,         ///< Known to be text, such as a JSON string.
    cell,         ///< From a format without types, such as CSV: text until it is used as something else.
    big_integer,  ///< A whole number beyond 64 signed bits, kept as its digits.
    list,
    object,
  };

  /// Null.
  Value() = default;

  [[nodiscard]] static Value boolean(bool truth) { return holding(Kind::boolean, truth); }
  [[nodiscard]] static Value integer(std::int64_t number) { return holding(Kind::integer, number); }
  [[nodiscard]] static Value real(double number) { return holding(Kind::real, number); }
  [[nodiscard]] static Value time(Timestamp time) {
    return holding(Kind::time, time.time_since_epoch().count());
  }
  [[nodiscard]] static Value text(std::string_view text) { return {Kind::text, text}; }
  [[nodiscard]] static Value cell(std::string_view text) { return {Kind::cell, text}; }
  /// `digits` is spelled as in JSON: a minus sign at most, and no leading zero.
  [[nodiscard]] static Value big_integer(std::string_view digits) { return {Kind::big_integer, digits}; }
  [[nodiscard]] static Value list(std::vector<Value> items);
  [[nodiscard]] static Value object(std::vector<Member> members);

  Value(const Value& other) : data_(other.data_) {
    if (on_heap()) clone();
  }
  Value(Value&& other) noexcept : data_(other.data_) { other.forget(); }
  Value& operator=(const Value& other) { return *this = Value(other); }
  Value& operator=(Value&& other) noexcept {
    // `other` may be one of this value's own items, so it is emptied before anything is freed.
    const Data taken = other.data_;
    other.forget();
    if (on_heap()) release();
    data_ = taken;
    return *this;
  }
  ~Value() {
    if (on_heap()) release();
  }

  [[nodiscard]] Kind kind() const { return data_.kind; }
  [[nodiscard]] bool is_null() const { return kind() == Kind::null; }
  [[nodiscard]] bool is_text() const { return kind() == Kind::text || kind() == Kind::cell; }
  [[nodiscard]] bool is_number() const {
    return kind() == Kind::integer || kind() == Kind::real || kind() == Kind::big_integer;
  }

  // These require the kind that they name, and convert nothing. Views last until the value changes or moves.

  [[nodiscard]] bool as_boolean() const { return load<bool>(); }
  [[nodiscard]] std::int64_t as_integer() const { return load<std::int64_t>(); }
  [[nodiscard]] Timestamp as_time() const { return Timestamp{Duration{load<std::int64_t>()}}; }
  /// Of any value that `is_number`, rounded if it must be.
  [[nodiscard]] double as_real() const;
  /// Of text, a cell or a big integer.
  [[nodiscard]] std::string_view as_text() const {
    if (!on_heap()) return {data_.bytes.data(), data_.size};
    const auto text = load<LongText>();
    return {text.bytes, text.size};
  }
  [[nodiscard]] std::span<const Value> as_list() const;
  [[nodiscard]] std::span<const Member> as_object() const;

  /// The same kind and the same contents: 1, 1.0 and "1" all differ.
  friend bool operator==(const Value& a, const Value& b);

 private:
  static constexpr std::uint8_t heap = 0xFF;

  struct LongText {
    char* bytes;
    std::size_t size;
  };

  struct alignas(std::int64_t) Data {
    std::array<char, 22> bytes{};
    std::uint8_t size = 0;  // Of inline text, or `heap`.
    Kind kind = Kind::null;
  };

  Value(Kind kind, std::string_view text) {
    data_.kind = kind;
    if (text.size() > data_.bytes.size()) {
      allocate(text);
    } else {
      data_.size = static_cast<std::uint8_t>(text.copy(data_.bytes.data(), text.size()));
    }
  }

  template <class Payload>
  static Value holding(Kind kind, Payload payload) {
    Value value;
    value.data_.kind = kind;
    value.store(payload);
    return value;
  }

  template <class Payload>
  void store(Payload payload) {
    std::memcpy(data_.bytes.data(), static_cast<const void*>(&payload), sizeof(Payload));
  }

  template <class Payload>
  [[nodiscard]] Payload load() const {
    Payload payload;
    std::memcpy(static_cast<void*>(&payload), data_.bytes.data(), sizeof(Payload));
    return payload;
  }

  [[nodiscard]] bool on_heap() const { return data_.size == heap; }
  void forget() {
    data_.size = 0;
    data_.kind = Kind::null;
  }
  void allocate(std::string_view text);
  void clone();
  void release() noexcept;

  Data data_;
};

/// A named value in an object. Members keep the order in which they were read.
struct Member {
  std::string name;
  Value value;

  friend bool operator==(const Member&, const Member&) = default;
};

/// A record's fields by position. Up to four need no allocation.
using Row = boost::container::small_vector<Value, 4>;

/// Whether the value is null, or a cell that spells null: empty, `NA`, `N/A`, `null` or `-`.
[[nodiscard]] bool is_missing(const Value& value);

/// The number that a value stands for, or null if it `is_missing`. Text and cells may spell one, with spaces
/// around it, and booleans are 1 and 0. Anything else throws `BadInput`, which names `field` if there is one.
[[nodiscard]] Value to_number(const Value& value, std::string_view field = {});

/// As `to_number`, but gives null where that throws.
[[nodiscard]] Value to_number_or_null(const Value& value);

/// The truth that a value stands for, or null if it `is_missing`: a boolean, 1 or 0, or `true` or `false` as
/// text in any case. Anything else throws `BadInput`.
[[nodiscard]] Value to_boolean(const Value& value, std::string_view field = {});

/// Appends text as it is, a time in ISO 8601, nothing for null, and anything else as JSON.
void append_text(std::string& out, const Value& value);

/// What `append_text` appends.
[[nodiscard]] std::string to_string(const Value& value);

/// Appends strict JSON. A real has the fewest digits that read back as the same real, and is null if it is
/// not finite. Text that is not UTF-8 becomes `{"base64":"…"}`.
void append_json(std::string& out, const Value& value);

/// For a message: the start of the value as JSON, safe to show on a terminal.
[[nodiscard]] std::string excerpt(const Value& value);

/// Keeps the kind, so 1, 1.0 and "1" have different bytes. `Row` gets its codec from this one.
template <>
struct Codec<Value> {
  static void encode(const Value& value, Encoder& encoder);
  static Value decode(Decoder& decoder);
};

}  // namespace tidemark
