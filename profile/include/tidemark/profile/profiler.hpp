#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "tidemark/profile/disorder.hpp"
#include "tidemark/sighting.hpp"

namespace tidemark::profile {

/// A record whose time is far from those of its neighbours.
struct Outlier {
  Place place;
  Timestamp time;
  Duration ahead_by{};  ///< Negative if it is behind them.
};

struct Profile {
  Disorder all;
  std::map<std::string, Disorder> splits;
  Needs needs;
  std::uint64_t bad = 0;

  std::uint64_t outlier_count = 0;
  std::vector<Outlier> outliers;  ///< The first hundred.
  Needs needs_without_outliers;
  Timestamp earliest = max_time;  ///< Without the outliers,
  Timestamp latest = min_time;    ///< as is this.
};

/// Takes the records of a source that has a watermark delay of zero. Its memory does not grow with their
/// number.
class Profiler {
 public:
  void see(const Sighting& record);
  [[nodiscard]] Profile finish() &&;

 private:
  struct Pending {
    Timestamp time;
    Duration needed;
    std::int64_t number;  ///< The number in the record's place.
  };

  /// Where the next records are, and how far from there a time can be and still belong with them.
  struct Neighbourhood {
    Timestamp middle;
    Duration reach;
    std::size_t uses_left;
  };

  struct Split {
    Place place;
    Disorder disorder;
    Timestamp highest = min_time;
    std::optional<Timestamp> highest_sound;
    std::deque<Pending> pending;  ///< A record is judged once those after it are known.
    Neighbourhood ahead{};
  };

  void judge_first(Split& split);
  [[nodiscard]] static std::optional<Duration> strays_by(Timestamp time, Split& split);

  std::map<std::string, Split, std::less<>> splits_;
  Profile profile_;
};

}  // namespace tidemark::profile
