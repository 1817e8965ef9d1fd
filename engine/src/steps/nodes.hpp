#pragma once

#include <functional>
#include <memory>

#include "runtime/node.hpp"
#include "state/keyed_operator.hpp"
#include "tidemark/detail/bundle_step.hpp"
#include "windowing/strategy.hpp"

// The kinds of node, each in a file of its own.

namespace tidemark::detail {

[[nodiscard]] std::unique_ptr<Node> make_transform_node(Transform transform);
[[nodiscard]] std::unique_ptr<Node> make_time_node(NewTimes times_of, const Skew& skew);
[[nodiscard]] std::unique_ptr<Node> make_flatten_node();
[[nodiscard]] std::unique_ptr<Node> make_sink_node(SinkRole role, std::unique_ptr<Writer> writer);

/// Its input is a source, whose events it takes.
[[nodiscard]] std::unique_ptr<Node> make_journal_node(std::unique_ptr<Journal> journal);

struct KeyedStageParts {
  KeyEncoder keys;
  MakeOperator make_operator;  ///< Outlives the operators.
  ColumnMaker outputs = nullptr;
  bool passes_elements_on = false;
  std::function<void(const Batch&, std::vector<Broadcast>&)> find_broadcasts;  ///< If there can be any.
};

[[nodiscard]] std::unique_ptr<Stage> make_keyed_stage(KeyedStageParts parts);

struct BundleParts {
  BundleStep step;
  ColumnMaker input_column = nullptr;
  bool is_global = true;
  bool is_live = false;  ///< No bundle outlasts its round.
};

[[nodiscard]] std::unique_ptr<Stage> make_bundle_stage(BundleParts parts);

struct SideInputParts {
  Strategy main;
  Strategy side;
  std::shared_ptr<const void> empty_view;
  ViewAttacher attach = nullptr;
  ViewCodec codec;  ///< Used only if the stage is not `unstorable`.
  ColumnMaker main_column = nullptr;
};

/// Its inputs are the main stream, then the views.
[[nodiscard]] std::unique_ptr<Stage> make_side_input_stage(SideInputParts parts);

}  // namespace tidemark::detail
