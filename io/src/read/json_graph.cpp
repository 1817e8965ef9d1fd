// Builds the graph that json_scanner.cpp walks: json_graph.hpp has an example. When a record has text that no
// edge matches, `EdgeParser` checks that text by JSON's grammar, and it becomes a new edge. Now and then the
// edges are sorted by use, and the nodes ranked so that the scanner can visit them in a record's order.

#include "read/json_graph.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "read/json_scalars.hpp"
#include "text/text.hpp"

namespace tidemark::io::detail {
namespace {

// Names may be data, as in an object keyed by ids, so every way in which the graph grows has a limit.
constexpr std::size_t most_edges = 16;
constexpr std::size_t longest_edge = 512;
constexpr std::size_t most_members = 256;
constexpr std::size_t most_named_nodes = 1024;
constexpr std::size_t most_nodes = 2 * most_named_nodes;

constexpr std::array<std::pair<std::string_view, JsonGraph::Edge::Before>, 3> json_words{
    {{"null", JsonGraph::Edge::Before::null},
     {"true", JsonGraph::Edge::Before::truth},
     {"false", JsonGraph::Edge::Before::falsehood}}};

}  // namespace

/// JSON's grammar, without its scalars. Each step gives the place that it has come to, or null to decline.
class JsonGraph::EdgeParser {
 public:
  EdgeParser(JsonGraph& graph, std::string_view text) : graph_(graph), rest_(text) {}

  [[nodiscard]] std::string_view rest() const { return rest_; }
  [[nodiscard]] Edge::Before before() const { return before_; }

  /// The place of the next scalar, or the start again at the record's end.
  Node* parse_from(Node& from) {
    Node* place = &from;
    is_after_value_ = from.parent != nullptr;
    while (place != nullptr && before_ == Edge::Before::end) {
      if (is_after_value_ && place->parent == nullptr) break;
      place = is_after_value_ ? leave_value(*place) : enter_value(*place);
    }
    return place;
  }

 private:
  Node* leave_value(Node& place) {
    if (accept(place.is_item ? ']' : '}')) return place.parent;
    if (!accept(',')) return nullptr;
    is_after_value_ = false;
    return place.is_item ? &place : member_of(*place.parent);
  }

  Node* enter_value(Node& place) {
    const bool is_object = accept('{');
    if (!is_object && place.parent == nullptr) return nullptr;
    if (!is_object && !accept('[')) {
      before_ = accept_scalar_start();
      return &place;
    }
    if (place.field || place.depth == max_nesting) return nullptr;
    is_after_value_ = accept(is_object ? '}' : ']');
    if (is_after_value_) return &place;
    return is_object ? member_of(place) : graph_.items_of(place);
  }

  Node* member_of(Node& object) {
    if (!accept('"')) return nullptr;
    const char* const begin = rest_.data();
    const char* const end = begin + rest_.size();
    const std::string_view name(begin, std::min(skip_plain_text(begin, end), end));
    rest_.remove_prefix(name.size());
    if (!rest_.starts_with('"')) return nullptr;
    rest_.remove_prefix(1);
    return accept(':') ? graph_.member_of(object, name) : nullptr;
  }

  bool accept(char mark) {
    rest_ = trim_front(rest_);
    const bool is_there = rest_.starts_with(mark);
    rest_.remove_prefix(is_there ? 1 : 0);
    return is_there;
  }

  Edge::Before accept_scalar_start() {
    if (accept('"')) return Edge::Before::string;
    for (const auto& [word, before] : json_words) {
      if (rest_.starts_with(word.front()) && rest_.starts_with(word)) {
        rest_.remove_prefix(word.size());
        return before;
      }
    }
    return Edge::Before::number;
  }

  JsonGraph& graph_;
  std::string_view rest_;
  bool is_after_value_ = false;
  Edge::Before before_ = Edge::Before::end;
};

JsonGraph::JsonGraph(const WantedFields& wanted_fields)
    : wanted_fields_(wanted_fields),
      tokens_(wanted_fields.named.size()),
      depths_(wanted_fields.named.size()) {
  nodes_.push_back({.prefix = ""});
}

JsonGraph::Edge* JsonGraph::parse_edge(Node& from, std::string_view text) {
  EdgeParser parser(*this, text);
  Node* const to = parser.parse_from(from);
  if (to == nullptr) return nullptr;
  text.remove_suffix(parser.rest().size());
  constexpr std::size_t head_size = Edge::Head::size;
  std::memcpy(parsed_.head.lanes.data(), &text.front(), head_size);
  parsed_.head.unused = text.size() < head_size ? ~0U << text.size() : 0;
  parsed_.tail = text.substr(std::min(text.size(), head_size));
  parsed_.size = static_cast<std::uint32_t>(text.size());
  parsed_.to = to;
  parsed_.tokens = to->field ? &tokens_[*to->field] : nullptr;
  parsed_.before = parser.before();
  return &parsed_;
}

void JsonGraph::keep_parsed_edge(Node& from) {
  if (from.edges.size() < most_edges && parsed_.size <= longest_edge) from.edges.push_back(parsed_);
}

void JsonGraph::reorder() {
  constexpr std::size_t longest_interval = 16'384;
  next_reordering_ = records_ + std::min(records_, longest_interval);
  for (Node& node : nodes_) {
    if (!std::ranges::is_sorted(node.edges, std::greater{}, &Edge::uses))
      std::ranges::sort(node.edges, std::greater{}, &Edge::uses);
    if (node.edges.size() == most_edges)
      std::erase_if(node.edges, [](const Edge& edge) { return edge.uses == 0; });
    for (Edge& edge : node.edges) edge.uses /= 2;
  }
  rank_nodes();
}

// In reverse postorder, as a compiler orders the blocks of a function.
void JsonGraph::rank_nodes() {
  constexpr std::size_t unvisited = 0;
  for (Node& node : nodes_) node.rank = unvisited;
  std::size_t rank = nodes_.size();
  std::vector<std::pair<Node*, std::size_t>> path{{&start(), 0}};
  start().rank = rank;
  while (!path.empty()) {
    auto& [node, next_edge] = path.back();
    if (next_edge == node->edges.size()) {
      node->rank = rank--;
      path.pop_back();
    } else if (Node* const to = node->edges[next_edge++].to; to->rank == unvisited) {
      to->rank = rank;
      path.emplace_back(to, 0);
    }
  }
}

JsonGraph::Node* JsonGraph::member_of(Node& object, std::string_view name) {
  if (const auto known = object.members.find(name); known != object.members.end()) return known->second;

  std::optional<std::size_t> field;
  std::optional<std::string> prefix;
  if (object.prefix) {
    for (std::size_t i = 0; i < wanted_fields_.named.size(); ++i) {
      std::string_view rest = wanted_fields_.named[i].name;
      if (!rest.starts_with(*object.prefix)) continue;
      rest.remove_prefix(object.prefix->size());
      if (rest == name) field = i;
      if (rest.size() > name.size() && rest[name.size()] == '.' && rest.starts_with(name))
        prefix = *object.prefix + std::string(name) + '.';
    }
  }
  if (!field && !prefix && (object.members.size() >= most_members || nodes_.size() >= most_named_nodes)) {
    if (object.other_members == nullptr) object.other_members = add_node(object);
    return object.other_members;
  }
  // A name with dots in it wins over a path, whichever comes first. The parser sees to that.
  if (field && depths_[*field] == 0) depths_[*field] = object.depth + 1;
  if (field && depths_[*field] != object.depth + 1) return nullptr;

  Node* const member = add_node(object);
  if (member == nullptr) return nullptr;
  member->field = field;
  member->prefix = std::move(prefix);
  member->name = name;
  object.members.emplace(member->name, member);
  return member;
}

JsonGraph::Node* JsonGraph::items_of(Node& list) {
  if (list.items == nullptr) list.items = add_node(list);
  if (list.items != nullptr) list.items->is_item = true;
  return list.items;
}

JsonGraph::Node* JsonGraph::add_node(Node& parent) {
  if (nodes_.size() == most_nodes) return nullptr;
  return &nodes_.emplace_back(Node{.parent = &parent, .depth = parent.depth + 1});
}

}  // namespace tidemark::io::detail
