#pragma once

#include <memory>
#include <string>
#include <vector>

#include "tidemark/io/row_format.hpp"
#include "tidemark/io/value.hpp"
#include "tidemark/jobs/job.hpp"
#include "tidemark/sink.hpp"

namespace tidemark::jobs {

/// Where a live job keeps the records that it drops and has no output for. Nothing is made before the first.
class DroppedFiles {
 public:
  class Root;

  DroppedFiles(const JobSpec& job, Notify notify);

  /// Writes rolled JSON Lines to the directory `name`. `kind` is `late` or `bad`.
  [[nodiscard]] std::unique_ptr<Sink<Row>> sink(std::string name, std::string kind,
                                                std::vector<OutputColumn> columns) const;

 private:
  std::shared_ptr<Root> root_;
  Notify notify_;
};

}  // namespace tidemark::jobs
