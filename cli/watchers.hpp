#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "page_file.hpp"
#include "progress.hpp"
#include "story/page.hpp"
#include "tidemark/jobs/job.hpp"
#include "tidemark/watch/server.hpp"

// What a user sees of a run while it goes on.

namespace tidemark::cli {

/// The status line or the log's counts, and a report of each stall. Both arguments must outlive it.
[[nodiscard]] Progress progress_of(const Pipeline& pipeline, const jobs::JobSpec& job);

/// Serves `--http`, if the job has it, and has the run measured.
[[nodiscard]] std::unique_ptr<watch::Server> serve(const Pipeline& pipeline, jobs::JobSpec& job);

/// Calls `work`, and has the dashboard, if there is one, tell how it ended, and of a failure in the program's
/// own words. The server may then outlive its pipeline.
RunSummary showing_end(watch::Server* server, const std::function<RunSummary()>& work);

/// Tells the story of `--trace`, if the job has it.
class KeyStory {
 public:
  explicit KeyStory(jobs::JobSpec& job);
  KeyStory(const KeyStory&) = delete;
  KeyStory& operator=(const KeyStory&) = delete;
  ~KeyStory() = default;

  /// Sums up, and writes the page.
  void finish(const RunSummary& summary) const;

 private:
  void take(const TraceEvent& event);

  std::vector<std::string> key_;
  PageFile page_;
  std::vector<Chapter> chapters_;
  std::uint64_t events_ = 0;
  std::uint64_t elements_ = 0;
  std::uint64_t dropped_ = 0;
  std::uint64_t panes_ = 0;
};

}  // namespace tidemark::cli
