#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <mutex>
#include <set>
#include <string>

#include "tidemark/detail/clock.hpp"
#include "tidemark/detail/missing_fields.hpp"
#include "tidemark/source.hpp"

namespace tidemark::jobs {

/// A source tells of a field that no record has when it finishes, which a live one never does. This asks it
/// early, and warns of each field that is by then unlikely to be an optional one. That suits Tidemark's own
/// sources, whose `finish` only checks.
class MissingFieldCheck {
 public:
  /// A slow source has its last check after this long. That counts from its first record, as a standby may
  /// have waited for days.
  static constexpr std::chrono::minutes patience{10};

  MissingFieldCheck(SourceBase& source, Notify notify, const tidemark::detail::Clock& clock)
      : source_(source), notify_(std::move(notify)), clock_(clock) {}

  /// Call it for each decoded record, on any thread, while the source exists.
  void count_record() {
    if (records_.load(std::memory_order_relaxed) < last_check) check(++records_);
  }

 private:
  using Likeness = tidemark::detail::Likeness;

  static constexpr std::uint64_t last_check = records_to_doubt(Likeness::none);

  void check(std::uint64_t records);

  SourceBase& source_;
  Notify notify_;
  const tidemark::detail::Clock& clock_;
  std::atomic<std::uint64_t> records_ = 0;
  std::atomic<tidemark::detail::SteadyTime> deadline_{tidemark::detail::SteadyTime::max()};
  std::mutex mutex_;
  std::set<std::string> reported_;
};

}  // namespace tidemark::jobs
