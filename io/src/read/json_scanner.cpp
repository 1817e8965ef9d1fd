// The quick path for JSON: checks many records at a time and notes where their wanted values are, without
// parsing them.
//
// The records of one input mostly have the same text between their values, which `JsonGraph` has learnt as
// edges. For `{"id":7,"url":"/"}` the scanner compares `{"id":`, finds the end of the number, compares
// `,"url":"`, and so on. The records that stand at one node form a group, and `advance` moves a group over
// one edge at a time. Whatever is wrong or unusual is declined, and goes to the parser in json_decoder.cpp.

#include "read/json_scanner.hpp"

#include <algorithm>
#include <utility>

#include "read/json_scalars.hpp"
#include "text/text.hpp"

namespace tidemark::io::detail {
namespace {

using Before = JsonGraph::Edge::Before;

/// A smaller group is not worth its loops.
constexpr std::size_t least_group = 4;

bool is_record_end(const char* at, const char* end) {
  return at == end || (at < end && trim_front({at, end}).empty());
}

/// The edge of a word has all of it, and its token is the word's first letter.
std::pair<Scalar, std::string_view> word_of(Before before) {
  if (before == Before::null) return {Scalar::null, {}};
  return {Scalar::boolean, before == Before::truth ? "t" : "f"};
}

/// Notes a token that lies as far from each cursor as `first` does from the start of the text.
void note_all(JsonTokens::Writer tokens, Scalar kind, std::string_view first,
              std::span<const JsonCursor> cursors) {
  for (const JsonCursor cursor : cursors)
    tokens.set(cursor.row(), kind, {first.data() + cursor.at(), first.size()});
}

/// Notes the scalar after an edge that is at `at`. Gives its end, or null to decline.
[[gnu::always_inline]] inline const char* cross_alone(const JsonGraph::Edge& edge, const char* at,
                                                      const char* end, std::size_t row) {
  at += edge.size;
  ScalarEnd stop{at, Scalar::null};
  if (edge.before == Before::string) {
    stop = {skip_plain_text(at, end), Scalar::plain_text};
    if (*stop.at != '"') stop = find_closing_quote(stop.at, end);
  } else if (edge.before == Before::number) {
    stop = {at + size_of_usual_integer(at), Scalar::short_integer};
    if (stop.at == at) stop = find_number_end(at, end);
  } else {
    if (edge.tokens != nullptr)
      edge.tokens->writer().set(row, word_of(edge.before).first, word_of(edge.before).second);
    return at <= end ? at : nullptr;
  }
  if (stop.kind == Scalar::none || stop.at >= end) return nullptr;
  if (edge.tokens != nullptr) edge.tokens->writer().set(row, stop.kind, {at, stop.at});
  return edge.before == Before::string ? stop.at + 1 : stop.at;
}

}  // namespace

/// Moves records over an edge that they have, and over its scalar. One whose scalar is declined goes back to
/// the group that it came from, whose own cursors may be the ones that are being read.
template <bool IsWanted>
class JsonScanner::Crossing {
 public:
  Crossing(JsonScanner& scanner, Group& from, const Edge& edge)
      : scanner_(scanner), from_(from), to_(scanner.group_at(*edge.to)), edge_(edge) {}

  void move(std::span<const Cursor> cursors) {
    if (edge_.before == Before::string) {
      cross_strings(cursors);
    } else if (edge_.before == Before::number) {
      cross_numbers(cursors);
    } else {
      const auto [kind, token] = word_of(edge_.before);
      for (const Cursor cursor : cursors) {
        if constexpr (IsWanted) edge_.tokens->writer().set(cursor.row(), kind, token);
        to_.cursors[to_.size++] = cursor.after(edge_.size);
      }
    }
  }

 private:
  /// All that a loop needs, in a form that the compiler keeps in registers.
  struct Loop {
    [[nodiscard]] const char* scalar_of(Cursor cursor) const { return past_edge + cursor.at(); }

    /// Writes a record's token and its next cursor. The record counts only once `arrived` moves on.
    void write(Cursor cursor, Scalar kind, std::size_t size) const {
      *arrived = cursor.after(size + framing);
      if constexpr (IsWanted) tokens.set(cursor.row(), kind, {scalar_of(cursor), size});
    }

    const char* past_edge;
    std::size_t framing;  ///< The edge, and a closing quote.
    JsonTokens::Writer tokens;
    Cursor* arrived;
  };

  [[nodiscard]] Loop begin_loop() const {
    return {scanner_.text_ + edge_.size, edge_.size + (edge_.before == Before::string ? 1U : 0U),
            IsWanted ? edge_.tokens->writer() : JsonTokens::Writer{}, &to_.cursors[to_.size]};
  }

  void end_loop(Cursor* arrived) { to_.size = static_cast<std::size_t>(arrived - to_.cursors.data()); }

  /// Moves one record over an unusual scalar, of which `plain` bytes are known. Gives where the next cursor
  /// arrives.
  [[gnu::noinline]] Cursor* cross_one(Cursor cursor, std::size_t plain, Cursor* arrived) {
    Loop loop = begin_loop();
    loop.arrived = arrived;
    const char* const begin = loop.scalar_of(cursor);
    const auto find_end = edge_.before == Before::string ? find_closing_quote : find_number_end;
    const auto [stop, kind] = find_end(begin + plain, scanner_.end_of(cursor));
    if (kind == Scalar::none) {
      from_.cursors[from_.size++] = cursor;
      return arrived;
    }
    loop.write(cursor, kind, static_cast<std::size_t>(stop - begin));
    return arrived + 1;
  }

  [[gnu::noinline]] void cross_numbers(std::span<const Cursor> cursors) {
    Loop loop = begin_loop();
    for (const Cursor cursor : cursors) {
      if (const std::size_t size = size_of_usual_integer(loop.scalar_of(cursor)); size > 0) [[likely]] {
        loop.write(cursor, Scalar::short_integer, size);
        ++loop.arrived;
      } else {
        loop.arrived = cross_one(cursor, 0, loop.arrived);
      }
    }
    end_loop(loop.arrived);
  }

  void cross_strings(std::span<const Cursor> cursors) {
    const Loop loop = begin_loop();
    const auto is_short = [&](Cursor cursor) {
      return count_plain_text(loop.scalar_of(cursor)) < lane_count;
    };
    if (std::ranges::all_of(cursors.first(std::min(cursors.size(), least_group)), is_short)) {
      cross_short_strings(cursors);
      return;
    }
    // A loop for each would guess its length wrong, so all go on in rounds.
    for (std::size_t plain = 0; !cursors.empty(); plain += stride_size)
      cursors = with_best_strides([&](auto strides) { return this->scan_round(strides, cursors, plain); });
  }

  [[gnu::noinline]] void cross_short_strings(std::span<const Cursor> cursors) {
    Loop loop = begin_loop();
    for (const Cursor cursor : cursors) {
      const char* const text = loop.scalar_of(cursor);
      if (const std::size_t size = count_plain_text(text); text[size] == '"') [[likely]] {
        loop.write(cursor, Scalar::plain_text, size);
        ++loop.arrived;
      } else {
        loop.arrived = cross_one(cursor, size, loop.arrived);
      }
    }
    end_loop(loop.arrived);
  }

  /// Scans one more stride of the strings that begin with so many plain bytes. Returns those that go on.
  template <class Strides>
  std::span<const Cursor> scan_round(Strides /*strides*/, std::span<const Cursor> cursors,
                                     std::size_t plain) {
    Loop loop = begin_loop();
    const char* const past_plain = loop.past_edge + plain;
    Cursor* const first_left = scanner_.unfinished_.cursors.data();
    Cursor* left = first_left;
    for (const Cursor cursor : cursors) {
      const char* const text = past_plain + cursor.at();
      const Word stops = Strides::string_stops(text);
      const std::size_t size = lowest_bit(stops | Word{1} << (stride_size - 1));
      const std::size_t ends = as_count(stops != 0);
      if (as_count(text[size] == '"') != ends) [[unlikely]] {
        loop.arrived = cross_one(cursor, plain + size, loop.arrived);
        continue;
      }
      loop.write(cursor, Scalar::plain_text, plain + size);
      loop.arrived += ends;
      *left = cursor;
      left += 1 - ends;
    }
    end_loop(loop.arrived);
    return {first_left, left};
  }

  JsonScanner& scanner_;
  Group& from_;
  Group& to_;
  const Edge& edge_;
};

bool JsonScanner::scan(std::string_view record) {
  graph_.prepare(1);
  return walk_alone(&graph_.start(), record.data(), record.data() + record.size(), 0);
}

void JsonScanner::scan(const char* text, std::span<const Located> records, std::span<bool> taken) {
  graph_.prepare(records.size());
  text_ = text;
  records_ = records;
  taken_ = taken;
  for (Group* group : {&selected_, &unfinished_}) group->make_room(records.size());
  Group& all = group_at(graph_.start());
  for (std::size_t row = 0; row < records.size(); ++row) all.cursors[row] = {row, records[row].begin};
  all.size = records.size();

  // The earliest node goes first, so that groups which have parted meet again.
  while (!waiting_.empty()) {
    std::swap(*std::ranges::min_element(waiting_, {}, [](const auto& group) { return group->node->rank; }),
              waiting_.back());
    std::unique_ptr<Group> group = std::move(waiting_.back());
    waiting_.pop_back();
    advance(*group);
    spare_.push_back(std::move(group));
  }
}

JsonScanner::Group& JsonScanner::group_at(Node& node) {
  for (const auto& group : waiting_) {
    if (group->node == &node) return *group;
  }
  if (spare_.empty()) spare_.push_back(std::make_unique<Group>());
  Group& group = *waiting_.emplace_back(std::move(spare_.back()));
  spare_.pop_back();
  group.node = &node;
  group.size = 0;
  group.make_room(records_.size());
  return group;
}

void JsonScanner::advance(Group& group) {
  if (Edge* const common = group.size < least_group ? nullptr : pass_common_text(group))
    cross(group, *common, std::span(group.cursors).first(std::exchange(group.size, 0)));
  for (Edge& edge : group.node->edges) {
    if (group.size < least_group) break;
    cross(group, edge, select(group, edge));
  }
  for (const Cursor cursor : group.all()) {
    const char* const at = text_ + cursor.at();
    taken_[cursor.row()] = at < end_of(cursor) && walk_alone(group.node, at, end_of(cursor), cursor.row());
  }
}

JsonScanner::Edge* JsonScanner::pass_common_text(Group& group) {
  JsonEnvelope envelope(text_, group.all());
  std::size_t passed = 0;
  Edge* edge = nullptr;
  while (true) {
    edge = group.node->sole_edge();
    if (edge != nullptr && !envelope.has(*edge, passed)) edge = nullptr;
    // To go on past another group would part them for good.
    if (edge == nullptr ||
        std::ranges::any_of(waiting_, [&](const auto& other) { return other->node->rank <= edge->to->rank; }))
      break;
    const std::size_t scalar = passed + edge->size;
    const bool is_string = edge->before == Before::string;
    if (!is_string && edge->before != Before::number) break;
    const auto size = is_string ? envelope.text_size(scalar) : envelope.integer_size(scalar);
    if (!size) break;
    if (edge->tokens != nullptr)
      note_all(edge->tokens->writer(), is_string ? Scalar::plain_text : Scalar::short_integer,
               {text_ + scalar, *size}, group.all());
    edge->uses += static_cast<std::uint32_t>(group.size);
    passed = scalar + *size + (is_string ? 1 : 0);
    group.node = edge->to;
  }
  if (passed == 0) return edge;
#pragma GCC unroll 4
  for (Cursor& cursor : group.all()) cursor = cursor.after(passed);
  return edge;
}

void JsonScanner::cross(Group& from, Edge& edge, std::span<const Cursor> cursors) {
  if (cursors.empty()) return;
  edge.uses += static_cast<std::uint32_t>(cursors.size());
  if (edge.before == Before::end) {
    const char* const past_edge = text_ + edge.size;
    for (const Cursor cursor : cursors)
      taken_[cursor.row()] = is_record_end(past_edge + cursor.at(), end_of(cursor));
  } else if (edge.tokens != nullptr) {
    Crossing<true>(*this, from, edge).move(cursors);
  } else {
    Crossing<false>(*this, from, edge).move(cursors);
  }
}

std::span<JsonScanner::Cursor> JsonScanner::select(Group& group, const Edge& edge) {
  const char* const text = text_;
  const std::span<Cursor> all = group.all();
  const Edge::Head head = edge.head;
  const auto part_by = [&](auto has_edge) {
    Cursor* with = selected_.cursors.data();
    Cursor* without = group.cursors.data();
    for (const Cursor cursor : all) {
      const std::size_t has = as_count(has_edge(cursor));
      *with = *without = cursor;
      with += has;
      without += 1 - has;
    }
    group.size = static_cast<std::size_t>(without - group.cursors.data());
    return std::span<Cursor>(selected_.cursors.data(), with);
  };
  if (edge.size > Edge::Head::size)
    return part_by([&](Cursor cursor) { return edge.is_at(text + cursor.at(), end_of(cursor)); });
  if (edge.size > lane_count) return part_by([=](Cursor cursor) { return head.is_at(text + cursor.at()); });
  return part_by([=](Cursor cursor) {
    return (bits_of(load_lanes(text + cursor.at()) == head.lanes[0]) | head.unused) == ~0U;
  });
}

bool JsonScanner::walk_alone(Node* node, const char* at, const char* end, std::size_t row) {
  while (true) {
    Edge* edge = nullptr;
    const char* after = nullptr;
    for (auto known = node->edges.begin(); after == nullptr && known != node->edges.end(); ++known) {
      edge = &*known;
      if (edge->is_at(at, end)) after = cross_alone(*edge, at, end, row);
    }
    if (after == nullptr) [[unlikely]] {
      edge = graph_.parse_edge(*node, {at, end});
      after = edge == nullptr ? nullptr : cross_alone(*edge, at, end, row);
      if (after == nullptr) return false;
      graph_.keep_parsed_edge(*node);
    }
    ++edge->uses;
    if (edge->before == Before::end) return is_record_end(after, end);
    node = edge->to;
    at = after;
  }
}

}  // namespace tidemark::io::detail
