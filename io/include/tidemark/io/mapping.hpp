#pragma once

#include <chrono>
#include <cstdint>
#include <limits>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "tidemark/codec.hpp"
#include "tidemark/io/detail/types.hpp"
#include "tidemark/io/format.hpp"
#include "tidemark/io/time_reader.hpp"
#include "tidemark/io/value.hpp"

namespace tidemark {

/// How a described struct is read from records.
///
/// A member may be a bool, a number, a `std::string`, a `std::chrono::sys_time`, a `Value`, a described
/// struct, or a `std::optional` or `std::vector` of one. A record that lacks a member, or has null for it, is
/// bad unless the member is an optional or a `Value`.
struct Mapping {
  /// The field for each member that is not named after its own: `{{"pm25", "PM2.5"}, {"book", "_file"}}`.
  std::map<std::string, std::string> fields;

  /// For members that are times. Without a format, text is ISO 8601 and a number counts the member's own
  /// unit, such as seconds for a `sys_seconds`.
  TimeOptions time;
};

namespace io::detail {

/// Converts the values of one field. Failures throw `BadInput` naming the field.
class FieldReader {
 public:
  FieldReader(const std::string& field, const TimeOptions& time);

  template <class T>
  void read(const Value& value, T& out) const {
    if constexpr (std::same_as<T, Value>) {
      out = value;
    } else if constexpr (is_a<T, std::optional>) {
      if (!is_absent(value, std::same_as<T, std::optional<std::string>>)) read(value, out.emplace());
    } else if constexpr (std::same_as<T, bool>) {
      out = boolean(value);
    } else if constexpr (std::signed_integral<T>) {
      out = static_cast<T>(integer(value, std::numeric_limits<T>::min(), std::numeric_limits<T>::max()));
    } else if constexpr (std::unsigned_integral<T>) {
      out = static_cast<T>(natural(value, std::numeric_limits<T>::max()));
    } else if constexpr (std::floating_point<T>) {
      out = static_cast<T>(real(value));
    } else if constexpr (std::same_as<T, std::string>) {
      text(value, out);
    } else if constexpr (SystemTime<T>) {
      using Limits = std::numeric_limits<typename T::rep>;
      const std::int64_t count = ticks(value, {T::period::num, T::period::den, Limits::min(), Limits::max()});
      out = T{typename T::duration{static_cast<typename T::rep>(count)}};
    } else if constexpr (is_a<T, std::vector>) {
      for (const Value& item : list(value)) {
        typename T::value_type element{};
        read(item, element);
        out.push_back(std::move(element));
      }
    } else {
      static_assert(Described<T>, "this member's type cannot be read from a record: see tidemark::Mapping");
      boost::mp11::mp_for_each<Members<T>>([&](auto member) {
        using Type = MemberType<T, decltype(member)>;
        read(member_of(value, member.name, !is_nullable<Type>), out.*member.pointer);
      });
    }
  }

  template <class T>
  static constexpr bool is_nullable = is_a<T, std::optional> || std::same_as<T, Value>;

  friend std::string save_readers(std::span<const FieldReader> readers);
  friend void restore_readers(std::span<FieldReader> readers, std::string_view saved);

 private:
  /// A tick lasts `seconds / per` seconds.
  struct TickScale {
    std::int64_t seconds, per, least, most;
  };

  static bool is_absent(const Value& value, bool as_text);
  bool boolean(const Value& value) const;
  std::int64_t integer(const Value& value, std::int64_t least, std::int64_t most) const;
  std::uint64_t natural(const Value& value, std::uint64_t most) const;
  double real(const Value& value) const;
  void text(const Value& value, std::string& out) const;
  std::int64_t ticks(const Value& value, const TickScale& scale) const;
  std::span<const Value> list(const Value& value) const;
  const Value& member_of(const Value& object, std::string_view name, bool required) const;
  Value present(Value converted, const Value& value, std::string_view expected) const;

  std::string field_;
  TimeReader time_;
  bool has_time_format_;
};

[[nodiscard]] std::string save_readers(std::span<const FieldReader> readers);
void restore_readers(std::span<FieldReader> readers, std::string_view saved);

/// Renames members to their fields. Throws `InvalidPipeline` if the mapping names a member that is not there.
[[nodiscard]] std::vector<Field> map_fields(std::vector<Field> members, const Mapping& mapping);

}  // namespace io::detail

/// Fills described structs from rows. Safe to use on several threads at once.
template <detail::Described T>
class StructReader {
 public:
  /// Throws `InvalidPipeline` if the mapping is wrong.
  explicit StructReader(const Mapping& mapping = {}) {
    boost::mp11::mp_for_each<detail::Members<T>>([&](auto member) {
      fields_.push_back(
          {member.name, !io::detail::FieldReader::is_nullable<detail::MemberType<T, decltype(member)>>});
    });
    fields_ = io::detail::map_fields(std::move(fields_), mapping);
    for (const Field& field : fields_) readers_.emplace_back(field.name, mapping.time);
  }

  /// What the rows must hold.
  [[nodiscard]] const std::vector<Field>& fields() const { return fields_; }

  /// Fills a value-initialised `T`. Throws `BadInput` if a value does not fit its member.
  void read(const Row& row, T& out) const {
    std::size_t index = 0;
    boost::mp11::mp_for_each<detail::Members<T>>([&](auto member) {
      readers_[index].read(row[index], out.*member.pointer);
      ++index;
    });
  }

  /// What has been inferred of times, for `SourceBase::save` and `restore`.
  [[nodiscard]] std::string save() const { return io::detail::save_readers(readers_); }
  void restore(std::string_view saved) { io::detail::restore_readers(readers_, saved); }

 private:
  std::vector<Field> fields_;
  std::vector<io::detail::FieldReader> readers_;
};

}  // namespace tidemark
