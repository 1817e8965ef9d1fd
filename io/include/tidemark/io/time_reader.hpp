#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "tidemark/io/value.hpp"
#include "tidemark/source.hpp"
#include "tidemark/time.hpp"

namespace tidemark {

struct TimeOptions {
  /// `s`, `ms`, `us` or `ns` for numbers since 1970, `iso`, or a strftime pattern. If empty, text is ISO
  /// 8601, and each number is in the only unit that puts it between 1990 and 2100. A number that no unit puts
  /// there is in the unit of the first.
  std::string format;

  /// An IANA name such as `Asia/Kolkata`, or an offset such as `+05:30`, for times that state no offset.
  std::string zone = "UTC";
};

/// Reads one field of one source as a time. Safe to call from several threads at once. Copies share what has
/// been inferred.
class TimeReader {
 public:
  /// `field` is for messages, and `notify` is told of each unit that it infers. Throws `InvalidPipeline` if
  /// the format or the zone is unknown.
  explicit TimeReader(std::string field, const TimeOptions& options = {}, Notify notify = {});

  /// Rounds down to the millisecond. Throws `BadInput` if the value is missing, is no time or is out of
  /// range; and `InvalidPipeline` if the first value is a date whose day could be its month, such as
  /// `07-11-2017`.
  [[nodiscard]] Timestamp operator()(const Value& value) const;

  /// Reads whole numbers that are all plainly in the unit that it knows. Else it returns false, and each must
  /// be read by itself.
  [[nodiscard]] bool read_all(std::span<const std::int64_t> numbers, std::span<Timestamp> times) const;

  /// The same for a vector of such numbers, of cells or text that spell them, or of ISO 8601 times.
  [[nodiscard]] bool read_all(const io::detail::Vector& values, std::span<Timestamp> times) const;

  /// What has been inferred, for `Pipeline::remember`. Safe to call while others read.
  [[nodiscard]] std::string save() const;

  /// Takes up what `save` gave, before any reading, unless the field has changed or a format is now given.
  void restore(std::string_view saved);

  /// How far the clocks of its zone are ahead of UTC at that time.
  [[nodiscard]] Duration offset_at(Timestamp time) const;

 private:
  class State;
  std::shared_ptr<State> state_;
};

}  // namespace tidemark
