#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "functions/aggregates/aggregate.hpp"
#include "plan/contents.hpp"
#include "plan/names.hpp"
#include "plan/projection.hpp"
#include "tidemark/detail/batch_cursor.hpp"
#include "tidemark/io/time_reader.hpp"
#include "tidemark/jobs/diagnostics.hpp"
#include "tidemark/jobs/output.hpp"
#include "tidemark/jobs/resolved_source.hpp"

// A job with nothing left to look up: operators over rows whose fields are known by position. A scan lists
// just the fields that something uses. Windows, panes and retractions are not here, since the engine works
// them out.

namespace tidemark::jobs::plan {

/// A node, by its place in the plan.
using Id = std::size_t;

/// What a checkpoint compares of a step with state, by part. No spelling in it may change.
using Definition = std::map<std::string, std::string>;

/// Where a row has each of its named fields.
using FieldPositions = std::vector<std::pair<std::string, std::size_t>>;

/// Reads a source, and runs the projection of each step that reads it.
struct Scan {
  struct Clock {
    Expression value;  ///< The expression reads a row of the decoded `fields`.
    TimeReader reader;
  };

  struct Branch {
    Projection projection;

    /// The column that says whether this branch keeps a record: true, false, or why it is bad. It is there
    /// only if other branches may keep a record that this one does not.
    std::optional<std::size_t> verdict;
  };

  const ResolvedSource* resolved;
  StepNames names;
  std::vector<Field> fields;
  /// The position of each of the `fields` among the computed ones.
  std::vector<std::size_t> positions;
  std::size_t width = 0;
  std::optional<Clock> event_time;
  std::optional<Clock> arrival_time;
  std::optional<std::size_t> time_position;  ///< Where `_time` goes, if it is used.
  std::vector<Branch> branches;
};

/// The rows of one of a scan's branches, where those are not simply its records.
struct BranchRows {
  Id scan;
  std::string name;
  std::size_t branch;
};

/// Makes new rows of another node's.
struct Project {
  /// Takes a field from the input's rows.
  struct Load {
    std::string name;
    std::size_t position;
    Expression value;
  };

  Id input;
  std::string name;  ///< If empty, the step stays out of sight.
  std::vector<Load> loads;
  std::size_t width = 0;
  Projection projection;
  bool sees_windows = true;

  /// The source whose bad records a row that it cannot use goes with. Without one, such a row fails the run.
  std::optional<std::string> bad_to;
};

/// Passes on an aggregation's panes as they are, under a name of their own.
struct Forward {
  Id input;
  std::string name;
};

/// Runs a program's own function.
struct Apply {
  Id input;
  std::string name;
  tidemark::detail::Transform transform;
  bool only_selects = false;
};

struct Union {
  std::vector<Id> inputs;
  std::string name;
};

struct WindowInto {
  Id input;
  Windows windows;  ///< Null if only the firing changes.
  Firing firing;
};

/// What the nodes with state share.
struct Stage {
  StepNames names;
  Definition definition;
  bool has_late_output = false;  ///< Its rows then hold what that writes.
};

struct Dedupe : Stage {
  Id input;
  std::size_t key;
  Duration within;
  std::optional<Duration> lateness;
};

/// A pane is a row of the keys, and then a value for each aggregate.
struct Group : Stage {
  Id input;
  std::vector<std::size_t> keys;
  std::vector<std::shared_ptr<const Aggregate>> aggregates;
  bool fills_gaps = false;
  bool is_ranked = false;                  ///< A `Top` follows.
  std::optional<std::string> if_retracts;  ///< The mistake that it then is.
  Contents contents;
};

/// Makes a row of each record in the list that ends a pane.
struct Release {
  Id input;
  std::string name;
};

/// Keeps each window's best rows, and puts their rank at the end of each.
struct Top : Stage {
  Id input;
  std::size_t count;
  Expression score;  ///< It has been checked, and gives a number, a time or null.
  bool checks_windows = false;
  Contents contents;
};

/// An interval join. Each side's rows begin with their key, and a pair is the left row and then the right.
struct Join : Stage {
  struct Side {
    Id input;
    std::string name;
    FieldPositions fields;
  };

  std::array<Side, 2> sides;
  std::size_t key_width;
  Duration earliest;
  Duration latest;
  bool keeps_unmatched;
};

/// A lookup in a stream. The rows of both inputs begin with their key, and a result is the record and then
/// the table's row, or nulls.
struct Lookup : Stage {
  Id records;
  Id table;
  FieldPositions fields;  ///< The records' fields.
  std::size_t key_width;
  std::size_t table_width;

  /// Unless it is empty, each record ends with this: the names of its fields after the key, each before a
  /// zero byte. One of them is the whole record.
  std::string layout;
};

struct Write {
  Id input;
  std::string sink;  ///< The sink's name in the job.
  std::string name;
  std::string address;
  OutputLayout layout;  ///< Without what depends on the stream's windows.
};

struct WriteBad {
  Id scan;
};

struct WriteLate {
  /// Where a step's late records go, if it has said so.
  struct Output {
    std::string address;
    OutputLayout layout;
    std::vector<std::size_t> positions;  ///< Where a record has the values of the first columns.
    bool adds_time = false;
  };

  Id records;  ///< The step's input.
  std::vector<Id> joins;
  std::vector<Id> stages;
  StepNames names;
  std::optional<Output> output;
  bool is_discarded = false;
  FieldPositions fields;
  std::set<std::string, std::less<>> numeric;  ///< The fields that are aggregated as numbers.
};

using Operator = std::variant<Scan, BranchRows, Project, Forward, Apply, Union, WindowInto, Dedupe, Group,
                              Release, Top, Join, Lookup, Write, WriteBad, WriteLate>;

struct Node {
  Operator op;
  Diagnostics diagnostics;  ///< For what the engine refuses.
};

/// Tells the table of a lookup from another, whatever the order of its rows and columns.
struct TableVersion {
  std::string name;    ///< In checkpoints.
  std::string inputs;  ///< For messages.
  std::uint64_t digest = 0;
};

/// A condition, for a drawing of the step that tests it.
struct Label {
  std::string step;
  std::string text;
};

/// A bound job. It refers to the `JobSpec` and the `Mistakes` that it was bound with, which must outlive it.
struct Plan {
  Id add(Operator op, Diagnostics diagnostics) {
    nodes.push_back({std::move(op), std::move(diagnostics)});
    return nodes.size() - 1;
  }

  std::vector<Node> nodes;  ///< Each comes after its inputs.
  std::deque<ResolvedSource> sources;
  std::vector<TableVersion> tables;
  std::vector<Label> labels;
};

}  // namespace tidemark::jobs::plan
