#pragma once

#include <boost/describe/class.hpp>

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tidemark/checkpoint.hpp"
#include "tidemark/io/row_format.hpp"

namespace tidemark::sinks::detail {

/// What each file of an output begins with.
struct Heading {
  std::string line;
  std::vector<std::vector<std::string>> member_names;  ///< See `RowFormatter::member_names`.
};
BOOST_DESCRIBE_STRUCT(Heading, (), (line, member_names))

/// Where a file sink's lines go. Its members are those of a sink.
class LineOutput {
 public:
  virtual ~LineOutput() = default;

  /// The heading of the earlier run whose file this one goes on with, if there is one.
  [[nodiscard]] virtual Heading earlier_heading() const { return {}; }

  /// Called at most once, before any `write`.
  virtual void set_heading(Heading heading) = 0;

  /// Takes whole lines.
  virtual void write(std::string_view lines) = 0;
  [[nodiscard]] virtual bool writes_promptly() const = 0;

  virtual void prepare() = 0;
  virtual void commit() = 0;
  virtual std::unique_ptr<Transaction> cut(const Checkpoint& /*checkpoint*/) { return nullptr; }
};

/// Completes the last checkpoint's commit, wherever that was going.
void complete_commit(const std::string& path, const WriteOptions& options, const Recovery& recovery);

/// With a `recovery`, it comes after `complete_commit`. Throws `InvalidPipeline` if it would wipe or double
/// the output of another run.
[[nodiscard]] std::unique_ptr<LineOutput> open_lines(const std::string& path, const WriteOptions& options,
                                                     const std::optional<Recovery>& recovery, bool is_live);

/// Throws what those two would, but changes nothing. The result takes only a heading.
[[nodiscard]] std::unique_ptr<LineOutput> dry_run_lines(const std::string& path, const WriteOptions& options,
                                                        const Recovery& recovery, bool is_live);

}  // namespace tidemark::sinks::detail
