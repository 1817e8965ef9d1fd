#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "read/json_envelope.hpp"
#include "read/json_graph.hpp"
#include "read/record_decoder.hpp"

namespace tidemark::io::detail {

/// Checks records of UTF-8 and notes their wanted scalars, by walking a `JsonGraph`. It declines a record
/// that is wrong or unusual, and the parser then says which it was.
///
/// A walk by itself waits for each scalar's end before it can look further, and guesses wrong at each
/// optional member. So records walk in groups: all those at a node are compared with an edge in one loop, and
/// those that have it are scanned in another. The turns of those loops are independent and have no branch to
/// guess.
///
/// Nor do they look for the end of each record. No edge or scalar has a zero byte, so the text's zeros stop
/// any walk, and one that has overrun its record does not finish where that does.
class JsonScanner {
 public:
  explicit JsonScanner(JsonGraph& graph) : graph_(graph) {}

  /// Notes each record's tokens in the row of its index, and sets `taken` unless it is declined.
  void scan(const char* text, std::span<const Located> records, std::span<bool> taken);

  /// Notes its tokens in the first row. Returns false to decline.
  [[nodiscard]] bool scan(std::string_view record);

 private:
  using Node = JsonGraph::Node;
  using Edge = JsonGraph::Edge;
  using Cursor = JsonCursor;

  /// The records that wait at a node.
  struct Group {
    [[nodiscard]] std::span<Cursor> all() { return {cursors.data(), size}; }

    /// A loop may write one beyond them.
    void make_room(std::size_t records) { cursors.resize(std::max(cursors.size(), records + 1)); }

    Node* node = nullptr;
    std::size_t size = 0;
    std::vector<Cursor> cursors;
  };

  template <bool IsWanted>
  class Crossing;

  Group& group_at(Node& node);
  void advance(Group& group);

  /// Moves a whole group over what is alike in all its records. Gives the next edge too, if they all have
  /// that.
  Edge* pass_common_text(Group& group);

  void cross(Group& from, Edge& edge, std::span<const Cursor> cursors);

  /// Takes those that have the edge out of the group.
  std::span<Cursor> select(Group& group, const Edge& edge);

  [[nodiscard]] const char* end_of(Cursor cursor) const {
    return text_ + records_[cursor.row()].begin + records_[cursor.row()].size;
  }

  [[nodiscard]] bool walk_alone(Node* node, const char* at, const char* end, std::size_t row);

  JsonGraph& graph_;
  const char* text_ = nullptr;
  std::span<const Located> records_;
  std::span<bool> taken_;
  Group selected_;
  Group unfinished_;
  std::vector<std::unique_ptr<Group>> waiting_;
  std::vector<std::unique_ptr<Group>> spare_;
};

}  // namespace tidemark::io::detail
