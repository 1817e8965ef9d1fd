#pragma once

#include <functional>
#include <memory>

#include "graph/node.hpp"
#include "state/keyed_operator.hpp"
#include "tidemark/detail/bundle_step.hpp"
#include "windowing/strategy.hpp"

// These functions make the kinds of node.

namespace tidemark::detail {

[[nodiscard]] std::unique_ptr<Node> make_transform_node(Transform transform);
[[nodiscard]] std::unique_ptr<Node> make_time_node(NewTimes times_of, const Skew& skew);
[[nodiscard]] std::unique_ptr<Node> make_flatten_node();
[[nodiscard]] std::unique_ptr<Node> make_sink_node(SinkRole role, std::unique_ptr<Writer> writer);

/// A journal's input is a source, whose events it takes.
[[nodiscard]] std::unique_ptr<Node> make_journal_node(std::unique_ptr<Journal> journal);

struct KeyedStageParts {
  KeyEncoder keys;
  MakeOperator make_operator;  ///< This function outlives the operators that it makes.
  ColumnMaker outputs = nullptr;
  bool passes_elements_on = false;
  /// This is set only if the input can have broadcasts.
  std::function<void(const Batch&, std::vector<Broadcast>&)> find_broadcasts;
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
  WindowingStrategy main;
  WindowingStrategy side;
  std::shared_ptr<const void> empty_view;
  ViewAttacher attach = nullptr;
  ViewCodec codec;  ///< The codec is used only if the stage is not `unstorable`.
  ColumnMaker main_column = nullptr;
};

/// The stage's inputs are the main stream, then the views.
[[nodiscard]] std::unique_ptr<Stage> make_side_input_stage(SideInputParts parts);

}  // namespace tidemark::detail
