#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "plan/plan.hpp"
#include "tidemark/detail/entries.hpp"

// What a scan does to each chunk as soon as it is decoded, on the thread that decoded it.

namespace tidemark::jobs {

/// Gives each record its time, or makes it bad.
void read_times(const plan::Scan::Clock& clock, const Vectors& rows, tidemark::detail::Entries& entries,
                std::span<Timestamp> times);

/// Runs the projections of a scan's branches, and puts what they compute beside the decoded fields.
///
/// A record is bad if no branch can use it, and filtered if none keeps it. One that only some cannot use goes
/// on to the others, and its verdict tells each branch what to do with it.
class ScanProjector {
 public:
  explicit ScanProjector(const plan::Scan& scan);

  void operator()(Vectors& rows, tidemark::detail::Entries& entries) const;

 private:
  std::vector<std::size_t> positions_;
  std::size_t width_;
  std::optional<std::size_t> time_position_;
  std::vector<plan::Scan::Branch> branches_;
  bool stops_at_bad_;
};

}  // namespace tidemark::jobs
