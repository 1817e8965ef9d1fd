#include "model/splits.hpp"

#include <algorithm>
#include <span>

namespace tidemark::model {
namespace {

class Merge {
 public:
  explicit Merge(const Input& input) : input_(input) {
    for (const std::vector<Record>& records : input.splits) {
      const auto first = std::ranges::find_if(records, [&](const Record& record) { return !is_bad(record); });
      Split& split = splits_.emplace_back(Split{records});
      if (first == records.end()) continue;
      split.watermark = watermark_after(*first);
      split.next_arrival = first->arrival;
    }
  }

  Reading read_all() {
    while (!splits_.empty()) {
      // The first of equals is the one declared first.
      const auto split = std::ranges::min_element(splits_, {}, [&](const Split& each) { return turn(each); });
      if (split->unread.empty()) {
        splits_.erase(split);
        if (!splits_.empty()) reading_.steps.push_back({.watermark = watermark()});
      } else {
        read_one(*split);
      }
    }
    return reading_;
  }

 private:
  /// Until it starts, it stands where its first good record will put it.
  struct Split {
    std::span<const Record> unread;
    Timestamp watermark = min_time;
    Timestamp next_arrival = min_time;  ///< A bad record and the split's end have none, so they never wait.
  };

  void read_one(Split& split) {
    const Record& record = split.unread.front();
    split.unread = split.unread.subspan(1);
    const bool good_one_follows = !split.unread.empty() && !is_bad(split.unread.front());
    split.next_arrival = good_one_follows ? split.unread.front().arrival : min_time;
    ++reading_.read;
    Step& step = reading_.steps.emplace_back();
    if (is_bad(record)) {
      ++reading_.bad;
      return;
    }
    step.clock = input_.has_arrivals ? record.arrival : record.time;
    if (record.verdict == Record::Verdict::filtered) {
      ++reading_.filtered;
    } else {
      step.bundle = {{record.key, {record.value}, {record.time}}};
    }
    split.watermark = std::max(split.watermark, watermark_after(record));
    step.watermark = watermark();
  }

  /// The split with the lowest goes next. In a batch all are equal.
  [[nodiscard]] Timestamp turn(const Split& split) const {
    return input_.has_arrivals && input_.policy.watermark_delay ? split.next_arrival : split.watermark;
  }

  [[nodiscard]] Timestamp watermark() const {
    return std::ranges::min(splits_, {}, &Split::watermark).watermark;
  }

  [[nodiscard]] Timestamp watermark_after(const Record& record) const {
    const std::optional<Duration> delay = input_.policy.watermark_delay;
    if (!delay) return min_time;
    return (input_.has_arrivals ? std::min(record.time, record.arrival) : record.time) - *delay;
  }

  [[nodiscard]] bool is_bad(const Record& record) const {
    const ReadPolicy& policy = input_.policy;
    const bool out_of_range = record.time < policy.time_range.start || record.time >= policy.time_range.end;
    const bool from_the_future =
        input_.has_arrivals && policy.max_future && record.time - record.arrival > *policy.max_future;
    return record.verdict == Record::Verdict::bad || out_of_range || from_the_future;
  }

  const Input& input_;
  std::vector<Split> splits_;
  Reading reading_;
};

}  // namespace

Reading merge_splits(const Input& input) { return Merge(input).read_all(); }

}  // namespace tidemark::model
