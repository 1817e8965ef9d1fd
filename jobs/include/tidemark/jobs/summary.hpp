#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "tidemark/io/value.hpp"
#include "tidemark/state_report.hpp"
#include "tidemark/summary.hpp"

namespace tidemark::jobs {

/// The object that `--summary` writes.
[[nodiscard]] Value to_value(const RunSummary& summary);

/// The object that `tidemark state` prints.
[[nodiscard]] Value to_value(const StateReport& report);

/// A state's report in lines, for people.
[[nodiscard]] std::vector<std::string> describe(const StateReport& report);

/// One line with the counts so far.
[[nodiscard]] std::string describe_counts(const RunSummary& summary);

/// How many records any step dropped as late or bad, and what share of all that is.
[[nodiscard]] std::string describe_drops(const RunSummary& summary);

/// Where the watermark moved furthest, and how far.
[[nodiscard]] std::string describe(const WatermarkLeap& leap);

/// Where a watermark stands, and what holds it there.
[[nodiscard]] std::string describe(const WatermarkStatus& status);

/// `1 record`, `1,200 records`.
[[nodiscard]] std::string counted(std::uint64_t count, std::string_view noun);

}  // namespace tidemark::jobs
