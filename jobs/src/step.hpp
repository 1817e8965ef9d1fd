#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "aggregates.hpp"
#include "tidemark/jobs/expression.hpp"
#include "tidemark/jobs/job.hpp"
#include "tidemark/stream.hpp"

namespace tidemark::jobs {

class Projection;

/// Rows and what their positions mean.
struct Table {
  Stream<Row> rows;
  std::vector<Column> columns;
};

/// The shaping of one stream. It is planned before its input exists, as it decides what the input must hold.
class Step {
 public:
  /// `spec` must outlive this. Records that pass through gain those of the fields `exposed` that are not at
  /// their top level. Throws `InvalidPipeline`.
  Step(const StepSpec& spec, const std::string& zone, Projection& projection,
       const std::vector<std::string>& exposed);

  /// Adds the step after `records`, which have the layout of the projection.
  [[nodiscard]] Table apply(Stream<Row> records);

  /// After `apply`: the records that it drops as late, unless it holds none back.
  [[nodiscard]] std::optional<Stream<Late<Row>>> late() const;

 private:
  using Panes = Stream<Keyed<Row, Row>>;

  [[nodiscard]] Expression compile_for_results(const std::string& text) const;
  [[nodiscard]] Stream<Row> deduplicate(Stream<Row> records, std::size_t id);
  [[nodiscard]] Panes combine(Stream<Row> records, std::vector<Aggregate> aggregates);
  [[nodiscard]] Table pass_through(Stream<Row> records, std::size_t whole_record);
  [[nodiscard]] Table aggregate(Stream<Row> records);
  [[nodiscard]] std::vector<Column> result_columns() const;
  void add_pane_columns(std::vector<Column>& columns) const;

  const StepSpec& spec_;
  std::string zone_;
  Windows windows_;
  std::optional<std::size_t> id_;
  std::vector<std::size_t> keys_;
  std::vector<Aggregate> aggregates_;
  std::optional<std::size_t> whole_record_;  ///< If records pass through.
  std::vector<Column> exposed_;
  std::optional<StageOutput<Row, Row>> firsts_;
  std::optional<StageOutput<Keyed<Row, Row>, Row>> panes_;
};

}  // namespace tidemark::jobs
