#pragma once

#include <boost/nowide/utf/convert.hpp>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tidemark/outline.hpp"
#include "tidemark/watch/diagnosis.hpp"
#include "tidemark/watch/server.hpp"

namespace tidemark::watch {

/// All that the server tells of one moment.
struct Observation {
  LiveStatus run;
  std::vector<Diagnosis> diagnoses;  ///< By input.
  std::int64_t memory_bytes = 0;     ///< The memory of the whole process.
  std::optional<std::int64_t> state_bytes;
};

[[nodiscard]] std::string status_json(const Observation& observation, const Outline& outline,
                                      const ServerOptions& options);

/// The few parts of `status_json` that the dashboard draws over time.
[[nodiscard]] std::string sample_json(const LiveStatus& run);

/// The metrics, in Prometheus's text format.
[[nodiscard]] std::string metrics_text(const Observation& observation);

/// Whether the run is doing the job's work.
[[nodiscard]] inline bool is_active(LiveStatus::Phase phase) {
  return phase == LiveStatus::Phase::running || phase == LiveStatus::Phase::finishing;
}

/// The text with U+FFFD for what is not UTF-8.
[[nodiscard]] inline std::string as_utf8(std::string_view text) {
  return boost::nowide::utf::convert_string<char>(text.data(), text.data() + text.size());
}

[[nodiscard]] inline bool is_finite(Timestamp time) { return time > min_time && time < end_of_global_window; }

}  // namespace tidemark::watch
