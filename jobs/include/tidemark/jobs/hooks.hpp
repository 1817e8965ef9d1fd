#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "tidemark/detail/batch_cursor.hpp"
#include "tidemark/io/value.hpp"
#include "tidemark/jobs/job.hpp"
#include "tidemark/pipeline.hpp"

namespace tidemark::jobs {

/// Records that a program has in memory. A source or a lookup reads them in place of inputs.
struct Supplier {
  /// Makes a source whose rows hold `fields` in order. Throws `InvalidPipeline` for a field that no record
  /// can have.
  std::function<std::unique_ptr<Source<Row>>(const std::vector<Field>& fields)> source;

  // Both are set if all records have the same fields.
  std::optional<std::vector<std::string>> columns;
  /// The paths of the columns and of all that is inside them.
  std::optional<std::vector<std::string>> paths;

  ColumnTypes types;  ///< The types of the columns that have a plain one.
};

/// A program's own code, which a step applies to what it reads before it does anything else.
struct UserFunction {
  struct Signature {
    std::vector<OutputColumn> given;  ///< All that the input's rows hold.
    std::vector<Field> wanted;  ///< What the results' rows must hold, each once. None if it `only_selects`.
    /// The types of the `given` fields, where they are known before their values.
    ColumnTypes types;
    std::string zone;  ///< The zone of times that state none.
  };

  /// Gives the step's work, which is called on several threads at once.
  std::function<tidemark::detail::Transform(const Signature&)> bind;

  bool only_selects = false;  ///< It forwards some of its elements, and makes no rows.
};

/// Lets a tool stand at the ends of a job. Each hook is optional, and is told the name of its source or sink.
struct Hooks {
  using MakeSource = std::function<std::unique_ptr<Source<Row>>()>;

  /// Gives the source to read, whose rows must hold `fields` in order. With it, a source may have no inputs,
  /// and a live job keeps only those drops that it names an output for.
  std::function<std::unique_ptr<Source<Row>>(const std::string& name, const std::vector<Field>& fields,
                                             const ReadOptions<Row>& options, const MakeSource& usual)>
      source;

  /// Sees a source's records before any step does.
  std::function<void(const std::string& name, const Input<Row>& records)> read;

  /// Gives the sink to write to. It is not asked about late and bad records.
  std::function<std::unique_ptr<Sink<Row>>(const std::string& name, std::unique_ptr<Sink<Row>> usual)> sink;

  /// Asked first: gives a sink of the tool's own, so that no usual one is made, or else null.
  std::function<std::unique_ptr<Sink<Row>>(const std::string& name, const OutputLayout& layout)> own_sink;

  /// Makes every sink in place of the usual one, those of late and bad records too.
  using MakeSink =
      std::function<std::unique_ptr<Sink<Row>>(const std::string& address, const OutputLayout& layout)>;
  MakeSink output;
};

/// Builds the job as the plain `build` does, but lets `hooks` stand in for its sources and sinks.
void build(const JobSpec& job, Pipeline& pipeline, const Hooks& hooks);

struct SourceRows {
  Input<Row> rows;
  std::vector<std::size_t> positions;  ///< Where the rows have the fields that were asked for.
};

/// Adds one of a job's sources to `pipeline`, with its times and its policy but without its steps, its
/// recording or its bad output. `fields` may name `_time` and `*`. Throws `InvalidJob`, also for a source
/// without event times.
[[nodiscard]] SourceRows read_source(const JobSpec& job, const SourceSpec& source,
                                     const std::vector<std::string>& fields, Pipeline& pipeline);

}  // namespace tidemark::jobs
