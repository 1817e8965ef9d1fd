#pragma once

#include <boost/unordered/unordered_flat_map.hpp>

#include <array>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "read/json_tokens.hpp"
#include "text/words.hpp"
#include "tidemark/io/detail/wanted_fields.hpp"

namespace tidemark::io::detail {

/// What has been seen of the structure of an input's records, as an automaton that is built on demand.
///
/// A node is a place where a value can be, such as `page.url` or the items of `tags`. An edge is the text
/// that led from the end of one scalar to the start of the next. So the record `{"id":7,"page":{"url":"/"}}`
/// is
///
///     start  --- {"id": --->  id  --- ,"page":{"url":" --->  page.url  --- }} --->  end
///
/// What may follow a value depends only on the brackets round it, which its node fixes. Any walk with a valid
/// scalar at each node is therefore valid JSON, even one that no record has taken before. An optional member
/// adds an edge or two, and a list of any length is a loop. Most of a record's structure is so checked by a
/// comparison for each scalar, and no name is looked up.
class JsonGraph {
 public:
  struct Node;

  struct Edge {
    /// What its text ends with: an opening quote, what precedes a number, all of a word, or the last brace.
    enum class Before : std::uint8_t { string, number, null, truth, falsehood, end };

    /// The start of its text, which is mostly all of it.
    struct Head {
      static constexpr std::size_t size = 2 * lane_count;

      [[nodiscard]] bool is_at(const char* at) const {
        const std::uint32_t second = bits_of(load_lanes(at + lane_count) == lanes[1]);
        return (bits_of(load_lanes(at) == lanes[0]) | second << lane_count | unused) == ~0U;
      }

      std::array<Lanes, 2> lanes{};
      std::uint32_t unused = 0;  ///< A bit for each byte that a shorter text lacks.
    };

    /// Whether the edge's text is at `at`. The comparison may reach into the padding after `end`.
    [[nodiscard]] bool is_at(const char* at, const char* end) const {
      return head.is_at(at) &&
             (size <= Head::size ||
              (end - at >= size && std::string_view(at + Head::size, end).starts_with(tail)));
    }

    Head head;
    std::uint32_t size = 0;
    Node* to = nullptr;
    JsonTokens* tokens = nullptr;  ///< Of the field at that node, if one is wanted.
    std::uint32_t uses = 0;
    Before before = Before::end;
    std::string tail;
  };

  struct Node {
    /// If no other has been used lately.
    [[nodiscard]] Edge* sole_edge() {
      return edges.size() == 1 || (edges.size() > 1 && edges[1].uses == 0) ? &edges.front() : nullptr;
    }

    std::vector<Edge> edges;  ///< The most used come first.
    std::size_t rank = 0;     ///< Edges lead to higher ones, but for those that close a loop.

    Node* parent = nullptr;  ///< The place of the object or list that it is in.
    bool is_item = false;
    std::size_t depth = 0;
    std::optional<std::size_t> field;   ///< In `WantedFields::named`.
    std::optional<std::string> prefix;  ///< Of the names of its members, if some wanted field has it.

    std::string name;
    boost::unordered_flat_map<std::string_view, Node*> members;  ///< By views of their names.
    Node* other_members = nullptr;  ///< Shared by those that are not wanted, once there are too many.
    Node* items = nullptr;
  };

  explicit JsonGraph(const WantedFields& wanted_fields);
  JsonGraph(const JsonGraph&) = delete;
  JsonGraph& operator=(const JsonGraph&) = delete;

  [[nodiscard]] Node& start() { return nodes_.front(); }

  /// The scanned tokens of each of `WantedFields::named`.
  [[nodiscard]] std::span<JsonTokens> tokens() { return tokens_; }

  /// Parses the text that follows a node's value, as far as the next scalar. Nothing if it is wrong, or if it
  /// needs the real parser, as a wanted list or object does. The edge lasts until the next call.
  [[nodiscard]] Edge* parse_edge(Node& from, std::string_view text);

  /// Adds the edge that was last parsed to its node, if there is room.
  void keep_parsed_edge(Node& from);

  /// Makes room for the tokens of so many records, and now and then fits the graph to how it has been used.
  void prepare(std::size_t count) {
    for (JsonTokens& tokens : tokens_) tokens.reset(count);
    records_ += count;
    if (records_ >= next_reordering_) reorder();
  }

 private:
  class EdgeParser;

  void reorder();
  void rank_nodes();

  /// The functions that add a node give null if the graph may not grow.
  Node* member_of(Node& object, std::string_view name);
  Node* items_of(Node& list);
  Node* add_node(Node& parent);

  const WantedFields& wanted_fields_;
  std::vector<JsonTokens> tokens_;
  std::vector<std::size_t> depths_;  // Of each field, or zero until it has a node.
  std::deque<Node> nodes_;
  Edge parsed_;
  std::size_t records_ = 0;
  std::size_t next_reordering_ = 1;
};

}  // namespace tidemark::io::detail
