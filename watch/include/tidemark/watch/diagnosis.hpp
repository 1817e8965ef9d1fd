#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "tidemark/live_status.hpp"

namespace tidemark::watch {

/// Who holds a source's watermark, and why.
struct Diagnosis {
  enum class Cause : std::uint8_t {
    moving,
    ended,
    batch,          ///< The watermark waits for the end of the input.
    back_pressure,  ///< A later step takes no more.
    no_splits,
    all_quiet,
    quiet_split,
    unconfirmed_split,  ///< Its server does not answer.
    waiting,            ///< More is known to be coming, and does not come.
    old_times,          ///< Records come, but none is new enough.
    future_time         ///< A wrong clock has taken the watermark past the present.
  };

  Cause cause = Cause::moving;
  bool stalled = false;
  std::string split;        ///< The one that holds the watermark, if any does.
  std::string explanation;  ///< A sentence.
  std::string remedy;  ///< A sentence, or empty. It names the program's flags, as `ReadOptions` are named.
};

/// The cause's name, as the enumeration spells it.
[[nodiscard]] std::string_view to_string(Diagnosis::Cause cause);

/// Spells a time to the nearest unit or two: `40 s`, `3 min 20 s`, `2 h 5 min`, `12 d`.
[[nodiscard]] std::string roughly(Seconds time);

/// Reads a run's statuses, one after another.
class Diagnostician {
 public:
  /// A watermark that has stood still for less than `patience` counts as moving.
  explicit Diagnostician(Seconds patience) : patience_(patience) {}

  /// A diagnosis for each of `status.inputs`.
  [[nodiscard]] std::vector<Diagnosis> diagnose(const LiveStatus& status);

 private:
  struct LastRecord {
    std::uint64_t count = 0;
    Seconds at{};
  };

  Seconds patience_;
  LastRecord last_of_all_;  ///< Until the sources are open, the present.
  std::map<std::string, LastRecord> last_records_;
};

}  // namespace tidemark::watch
