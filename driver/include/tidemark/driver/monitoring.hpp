#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "tidemark/driver/page_file.hpp"
#include "tidemark/driver/progress.hpp"
#include "tidemark/jobs/job.hpp"
#include "tidemark/timeline/page.hpp"
#include "tidemark/watch/server.hpp"

// What a user sees of a job while it runs: its progress, its dashboard and the trace of a key.

namespace tidemark::driver {

/// The status line or the log's counts, and a report of each stall. Both arguments must outlive it.
[[nodiscard]] Progress progress_of(const Pipeline& pipeline, const jobs::JobSpec& job);

/// Serves `--http`, if the job has it, and has the run measured.
[[nodiscard]] std::unique_ptr<watch::Server> serve(const Pipeline& pipeline, jobs::JobSpec& job);

/// Calls `work`, and has the dashboard, if there is one, tell how it ended, and of a failure in the program's
/// own words. The server may then outlive its pipeline.
RunSummary showing_end(watch::Server* server, const std::function<RunSummary()>& work);

/// Logs each event of the key that `--trace` names, and keeps them for `--trace-html`. It does nothing for a
/// job without that.
class TraceLog {
 public:
  explicit TraceLog(jobs::JobSpec& job);
  TraceLog(const TraceLog&) = delete;
  TraceLog& operator=(const TraceLog&) = delete;
  ~TraceLog() = default;

  /// Sums up, and writes the page.
  void finish(const RunSummary& summary) const;

 private:
  void take(const TraceEvent& event);

  std::vector<std::string> key_;
  PageFile page_;
  std::vector<timeline::Section> sections_;
  std::uint64_t events_ = 0;
  std::uint64_t elements_ = 0;
  std::uint64_t dropped_ = 0;
  std::uint64_t panes_ = 0;
};

}  // namespace tidemark::driver
