#pragma once

#include <memory>
#include <string>
#include <vector>

#include "exec/topic_sinks.hpp"
#include "plan/layout.hpp"
#include "tidemark/io/value.hpp"
#include "tidemark/jobs/hooks.hpp"

namespace tidemark::jobs {

/// Makes the sinks of one job.
class Outputs {
 public:
  Outputs(TopicSinks topics, GoogleConnection bigquery, Stores stores, Notify notify, Hooks::MakeSink instead)
      : topics_(std::move(topics)),
        bigquery_(std::move(bigquery)),
        stores_(std::move(stores)),
        notify_(std::move(notify)),
        instead_(std::move(instead)) {}

  /// `address` is a path, an object, a `kafka://` topic or a database. Throws `InvalidPipeline`.
  [[nodiscard]] std::unique_ptr<Sink<Row>> sink(const std::string& address, Layout layout) const;

 private:
  TopicSinks topics_;
  GoogleConnection bigquery_;
  Stores stores_;
  Notify notify_;
  Hooks::MakeSink instead_;
};

}  // namespace tidemark::jobs
