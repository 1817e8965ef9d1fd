#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "spill/record_log.hpp"
#include "spill/scratch_file.hpp"
#include "tidemark/time.hpp"

namespace tidemark::detail {

/// The places of a log's live records, by the time of a timer. The newest are in a heap, and the rest in
/// sorted runs of a block each, which are never merged: a run goes when it has been read, or when the log has
/// left its records behind. The maximum time stands for no timer.
class SpilledTimers {
 public:
  SpilledTimers(ScratchFile& file, const RecordLog& log) : file_(file), log_(log) {}

  void add(Timestamp time, RecordLog::Place place);

  /// Tells the queue that a record that was added with this time has been erased from the log.
  void note_erased(Timestamp time);

  /// No timer is before this time, which may be earlier than the first real one.
  [[nodiscard]] Timestamp first() const;

  /// Takes any live place with a time before `now`. The caller must erase its record.
  [[nodiscard]] std::optional<RecordLog::Place> take_due(Timestamp now);

  /// See `SpilledKeys::storm_at`.
  [[nodiscard]] Timestamp storm_at(std::size_t count);

 private:
  struct Entry {
    Timestamp time;
    RecordLog::Place place = 0;

    bool operator<(const Entry& other) const {
      return time != other.time ? time < other.time : place < other.place;
    }
  };

  struct Run {
    Tape tape;
    TapeReader reader;
    std::size_t offset = 0;
  };

  struct Head {
    Timestamp time;            ///< This time is no later than the run's next entry.
    RecordLog::Place log_end;  ///< Where the log ended when the run was written.
    std::unique_ptr<Run> run;

    bool operator<(const Head& other) const {
      return Entry{time, log_end} < Entry{other.time, other.log_end};
    }
  };

  void push(const Entry& entry);
  [[nodiscard]] std::optional<Entry> pop_through(Timestamp last);
  void count_change(Timestamp time, std::int64_t change);

  ScratchFile& file_;
  const RecordLog& log_;
  std::vector<Entry> newest_;  ///< The newest entries form a heap.
  std::vector<Head> runs_;     ///< The runs form a heap too.
  std::int64_t live_ = 0;
  std::size_t erased_since_sweep_ = 0;

  // The last answer of `storm_at`, which is good for as long as the two counts below say.
  Timestamp storm_ = Timestamp::max();
  std::int64_t before_storm_ = 0;
  std::int64_t through_storm_ = 0;  ///< At least this many timers are at or before `storm_`.
};

}  // namespace tidemark::detail
