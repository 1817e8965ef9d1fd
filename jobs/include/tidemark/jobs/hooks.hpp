#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "tidemark/detail/pass.hpp"
#include "tidemark/io/value.hpp"
#include "tidemark/jobs/job.hpp"
#include "tidemark/pipeline.hpp"

namespace tidemark::jobs {

struct Layout;

/// Records that a program has in memory. A source or a lookup reads them in place of inputs.
struct Supplier {
  /// Its rows hold `fields` in order. Throws `InvalidPipeline` for a field that no record can have.
  std::function<std::unique_ptr<Source<Row>>(const std::vector<Field>& fields)> source;

  // Both are set if all records have the same fields.
  std::optional<std::vector<std::string>> columns;
  std::optional<std::vector<std::string>> paths;  ///< Of the columns and all that is inside them.

  ColumnTypes types;  ///< Of those columns that have a plain one.
};

/// A program's own code, which a step applies to what it reads before it does anything else.
struct UserFunction {
  struct Signature {
    std::vector<Column> given;  ///< All that the input's rows hold.
    std::vector<Field> wanted;  ///< What the results' rows must hold, each once. None if it `only_selects`.
    ColumnTypes types;          ///< Of those that are `given`, where that is known before their values.
    std::string zone;           ///< Of times that have none.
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
  std::function<std::unique_ptr<Sink<Row>>(const std::string& name, const Layout& layout)> own_sink;

  /// Makes every sink in place of the usual one, those of late and bad records too.
  using MakeSink =
      std::function<std::unique_ptr<Sink<Row>>(const std::string& address, const Layout& layout)>;
  MakeSink output;
};

/// As `build` without them.
void build(const JobSpec& job, Pipeline& pipeline, const Hooks& hooks);

}  // namespace tidemark::jobs
