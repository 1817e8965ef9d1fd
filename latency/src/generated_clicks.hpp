#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "tidemark/io/format.hpp"
#include "tidemark/io/value.hpp"
#include "tidemark/sources/clicks.hpp"

namespace tidemark::latency {

/// Generated clicks as JSON messages in memory, so that a run spends nothing on making them.
class GeneratedClicks {
 public:
  explicit GeneratedClicks(const clicks::Options& options);

  /// A source for `schedule_of`, which this must outlive. Throws `InvalidPipeline` if clicks lack a field.
  [[nodiscard]] std::unique_ptr<Source<Row>> play(const std::vector<Field>& fields) const;

  [[nodiscard]] std::size_t size() const { return arrivals_.size(); }
  [[nodiscard]] Timestamp arrival(std::size_t click) const { return arrivals_[click]; }
  [[nodiscard]] std::string_view message(std::size_t click) const {
    return std::string_view{text_}.substr(starts_[click], starts_[click + 1] - starts_[click]);
  }

 private:
  void add(const clicks::Click& click);

  std::string text_;
  std::vector<std::size_t> starts_{0};
  std::vector<Timestamp> arrivals_;
};

}  // namespace tidemark::latency
