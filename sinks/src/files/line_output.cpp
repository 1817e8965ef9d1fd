#include "tidemark/sinks/detail/line_output.hpp"

#include <fmt/core.h>

#include "commit/output_lock.hpp"
#include "files/appending_output.hpp"
#include "files/file_series.hpp"
#include "files/saved_output.hpp"
#include "tidemark/error.hpp"
#include "tidemark/sinks/detail/output.hpp"

namespace tidemark::sinks {

using detail::is_output_stream;
using detail::open_output;
using detail::Output;
using io::detail::real_clock;

namespace {

/// A stream, or a file that appears all at once.
class WholeOutput final : public LineOutput {
 public:
  WholeOutput(const std::string& path, OutputLock lock)
      : lock_(std::move(lock)), output_(open_output(path)) {}

  void set_heading(Heading heading) override { output_->write(heading.line); }
  void write(std::string_view lines) override { output_->write(lines); }
  bool writes_promptly() const override { return output_->writes_promptly(); }
  void prepare() override { output_->prepare(); }

  void commit() override {
    output_->commit();
    lock_ = {};
  }

 private:
  OutputLock lock_;
  std::unique_ptr<Output> output_;
};

/// Stands for a stream, which has nothing that a checkpoint must agree with.
class NoOutput final : public LineOutput {
 public:
  void set_heading(Heading /*heading*/) override {}
  void write(std::string_view /*lines*/) override {}
  bool writes_promptly() const override { return true; }
  void prepare() override {}
  void commit() override {}
};

void check_rolling(const std::string& path, const Rolling& roll) {
  if (is_output_stream(path)) {
    throw InvalidPipeline(fmt::format("{} is no regular file, so it cannot roll; write to a file",
                                      path == "-" ? "standard output" : path));
  }
  if (roll.size == 0U || (roll.every && *roll.every <= Duration{}))
    throw InvalidPipeline(fmt::format("{} cannot roll at zero; give a size or a period above that", path));
}

}  // namespace

void detail::complete_commit(const std::string& path, const WriteOptions& options, const Recovery& recovery) {
  static_cast<void>(recover_output(path, rolls(options), recovery));
}

std::unique_ptr<LineOutput> detail::open_lines(const std::string& path, const WriteOptions& options,
                                               const std::optional<Recovery>& recovery, bool is_live) {
  if (rolls(options)) check_rolling(path, options.roll);
  if (rolls(options) || (recovery && !is_output_stream(path)))
    return appending_output(path, options, recovery, is_live, real_clock());
  // Batches need not keep each other out, as each leaves a whole file.
  if (!is_live || is_output_stream(path)) return std::make_unique<WholeOutput>(path, OutputLock());
  OutputLock lock(path, false);
  FileSeries(path, false, "")
      .require_vacant("this live run has no state (give that of the job that wrote it)");
  return std::make_unique<WholeOutput>(path, std::move(lock));
}

std::unique_ptr<LineOutput> detail::dry_run_lines(const std::string& path, const WriteOptions& options,
                                                  const Recovery& recovery, bool is_live) {
  if (rolls(options)) check_rolling(path, options.roll);
  if (!is_output_stream(path))
    return appending_output(path, options, recovery, is_live, real_clock(), Access::read);
  static_cast<void>(recover_output(path, false, recovery, Access::read));
  return std::make_unique<NoOutput>();
}

}  // namespace tidemark::sinks
