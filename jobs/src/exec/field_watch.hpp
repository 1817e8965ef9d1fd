#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>
#include <string>

#include "tidemark/source.hpp"

namespace tidemark::jobs {

/// A source tells of a field that no record has when it finishes, which a live one never does. This asks it
/// early, and makes a warning of the answer. That suits Tidemark's own sources, whose `finish` only checks.
class FieldWatch {
 public:
  FieldWatch(SourceBase& source, Notify notify) : source_(source), notify_(std::move(notify)) {}

  /// Call it for each decoded record, on any thread, while the source exists.
  void count_record() {
    if (records_.load(std::memory_order_relaxed) < last_check) check(++records_);
  }

 private:
  static constexpr std::uint64_t last_check = 10'000;

  void check(std::uint64_t records);

  SourceBase& source_;
  Notify notify_;
  std::atomic<std::uint64_t> records_ = 0;
  std::mutex mutex_;
  std::string reported_;
};

}  // namespace tidemark::jobs
