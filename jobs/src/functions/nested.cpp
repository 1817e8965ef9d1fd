#include "functions/nested.hpp"

#include <algorithm>
#include <array>

#include "errors/refuse.hpp"
#include "functions/catalog.hpp"
#include "functions/members.hpp"
#include "functions/order.hpp"
#include "tidemark/io/detail/conversions.hpp"
#include "tidemark/io/detail/decimal.hpp"
#include "tidemark/io/detail/json.hpp"

namespace tidemark::jobs {
namespace {

/// The items of a list, or none for a value that is absent. Any other value fails.
std::span<const Value> items_of(Side list, const Fail& fail) {
  if (list.value.kind() == Value::Kind::list) return list.value.as_list();
  if (!is_absent(list.value))
    fail(io::detail::why_not(list.value, list.field, "a list", "json(x) or split(x, ',') makes one of text"));
  return {};
}

Expression subscript(const Call& call) {
  const Expression& whole = call.arguments[0];
  if (call.syntax.arguments[1].literal == Value::integer(0))
    refuse("the first item of a list is [1], and the last [-1]");
  const auto look_up = [field = whole.field()](const Fail& fail, const Value& value,
                                               const Value& key) -> Value {
    if (value.kind() == Value::Kind::object) return io::detail::member_of(value, to_string(key).c_str());
    const std::span<const Value> items = items_of({value, field}, fail);
    const Value number = items.empty() ? Value{} : number_of({key, {}}, fail);
    if (number.is_null()) return {};
    const auto index = io::detail::exact_integer(number);
    if (!index) return fail(io::detail::why_not(key, {}, "a whole number", "an index must be one"));
    const std::int64_t offset = *index > 0 ? *index - 1 : std::ssize(items) + *index;
    return offset >= 0 && offset < std::ssize(items) ? items[static_cast<std::size_t>(offset)] : Value{};
  };
  return mapped(Type::any, look_up, whole, call.arguments[1]);
}

/// Tells whether something inside a list equals the value that is sought. Lists often mix kinds, so one that
/// cannot be compared is only unequal.
class Search {
 public:
  Search(const Expression& sought, const std::string& zone)
      : compare_(std::array{sought}, Comparison::Asks::equality, zone) {}

  [[nodiscard]] bool matches(const Value& candidate, const Value& sought) const {
    Failures ignored;
    return std::is_eq(compare_({candidate, {}}, {sought, {}}, {Frame(1, ignored), 0}));
  }

 private:
  Comparison compare_;
};

Expression find_item(const Call& call) {
  const auto find = [field = call.arguments[0].field(), path = std::string(call.literal_text(1, "member")),
                     search = Search(call.arguments[2], call.zone)](const Fail& fail, const Value& list,
                                                                    const Value& sought) {
    const std::span<const Value> items = items_of({list, field}, fail);
    const auto found = std::ranges::find_if(
        items, [&](const Value& item) { return search.matches(member_at(item, path), sought); });
    return found == items.end() ? Value{} : *found;
  };
  return mapped(Type::any, find, call.arguments[0], call.arguments[2]);
}

Expression contains(const Call& call) {
  const auto test = [search = Search(call.arguments[1], call.zone)](const Value& whole, const Value& sought) {
    if (whole.kind() == Value::Kind::list)
      return std::ranges::any_of(whole.as_list(),
                                 [&](const Value& item) { return search.matches(item, sought); });
    if (whole.is_text() && sought.is_text())
      return whole.as_text().find(sought.as_text()) != std::string_view::npos;
    return to_string(whole).find(to_string(sought)) != std::string::npos;
  };
  return mapped(Type::any, test, call.arguments[0], call.arguments[1]);
}

void add_part(std::vector<Member>& members, const ObjectPart& part, const Value& value) {
  if (!part.is_spread) return set_member(members, part.name, value);
  const bool is_first = members.empty();
  for (auto& [name, inner] : members_of(value))
    is_first ? members.push_back({part.name + name, std::move(inner)})
             : set_member(members, part.name + name, std::move(inner));
}

constexpr auto nested_table = std::to_array<Function>({
    {"[", 2, 2, subscript},
    {".", 2, 2,
     [](const Call& call) {
       return member_of(call.arguments[0], std::string(call.literal_text(1, "member")));
     }},
    {"json", 1, 1, [](const Call& call) { return as_json(call.arguments[0]); }, "json(payload).price",
     "the value that text spells in JSON"},
    {"find", 3, 3, find_item, "find(params, 'key', 'page')",
     "the list's first item whose member has that value"},
    {"contains", 2, 2, contains, "contains(tags, 'sale')",
     "whether a list has that item, or text has that text"},
});

}  // namespace

Expression member_of(const Expression& objects, std::string path) {
  return mapped(
      Type::any, [path = std::move(path)](const Value& object) { return member_at(object, path); }, objects);
}

Expression as_json(const Expression& values) {
  const auto parse = [field = values.field()](const Fail& fail, const Value& value) {
    if (!value.is_text()) return value;
    if (is_absent(value)) return Value{};
    std::optional<Value> parsed = io::detail::parse_json(value.as_text());
    return parsed ? std::move(*parsed)
                  : fail(io::detail::why_not(value, field, "JSON", "correct the record, or use try(…)"));
  };
  return mapped(Type::any, parse, values);
}

Expression object_of(std::vector<ObjectPart> parts) {
  return {Type::any, [parts = std::move(parts)](const Frame& frame) {
            std::vector<Operand> operands;
            operands.reserve(parts.size());
            for (const ObjectPart& part : parts) operands.push_back(part.value(frame));
            std::vector<Cursor> cursors(operands.begin(), operands.end());
            return Operand::computed([&](Vector& out) {
              for (std::size_t row = 0; row < frame.size(); ++row) {
                std::vector<Member> members;
                for (std::size_t i = 0; i < parts.size(); ++i) add_part(members, parts[i], cursors[i][row]);
                out.push_back(Value::object(std::move(members)));
              }
            });
          }};
}

std::span<const Function> nested_functions() { return nested_table; }

}  // namespace tidemark::jobs
