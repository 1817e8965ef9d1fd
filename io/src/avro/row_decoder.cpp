#include "avro/row_decoder.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <deque>
#include <set>
#include <utility>

#include "avro/datum.hpp"
#include "text/text.hpp"
#include "tidemark/io/detail/names.hpp"
#include "tidemark/io/detail/seen_fields.hpp"
#include "tidemark/io/detail/value_path.hpp"

namespace tidemark::io::detail::avro {
namespace {

using Kind = Type::Kind;

/// Whether a type has a path. `tried` keeps a web of unions from being searched once for each way into it.
bool leads_somewhere(const Type& type, std::string_view path,
                     std::set<std::pair<const Type*, std::size_t>>& tried) {
  if (path.empty() || type.kind == Kind::map) return true;
  if (!tried.emplace(&type, path.size()).second) return false;
  for (const Type::Field& field : type.fields) {
    if (const auto rest = path_after(field.name, path); rest && leads_somewhere(*field.type, *rest, tried))
      return true;
  }
  return std::ranges::any_of(type.branches,
                             [&](const Type* branch) { return leads_somewhere(*branch, path, tried); });
}

/// Shallow names come first, and a record's fields are listed under only one path.
std::vector<std::string> names_in(const Type& root) {
  constexpr std::size_t most_names = 2'000;
  constexpr std::size_t longest_name = 200;
  std::vector<std::string> names;
  std::set<const Type*> listed;
  std::deque<std::pair<const Type*, std::string>> queue{{&root, ""}};
  for (; !queue.empty() && names.size() < most_names; queue.pop_front()) {
    const auto& [type, prefix] = queue.front();
    if (prefix.size() > longest_name || !listed.insert(type).second) continue;
    for (const Type* branch : type->branches) queue.emplace_back(branch, prefix);
    for (const Type::Field& field : type->fields) {
      names.push_back(prefix + field.name);
      queue.emplace_back(field.type, names.back() + '.');
    }
  }
  return names;
}

bool has_fields(const Type* type) { return type->kind == Kind::record || type->kind == Kind::map; }

}  // namespace

RowDecoder::RowDecoder(SharedSchema writer, SharedSchema reader, const WantedFields& wanted_fields)
    : wanted_fields_(wanted_fields), resolution_(std::move(writer), std::move(reader)) {
  if (const Type& type = written_type();
      !has_fields(&type) && std::ranges::none_of(type.branches, has_fields)) {
    throw BadInput(fmt::format("the schema is of {}, which has no fields; write records", describe(type)));
  }
  std::vector<Path> paths;
  if (wanted_fields.whole_record) paths.push_back({"", *wanted_fields.whole_record});
  for (const auto& [name, slot, required] : wanted_fields.named) {
    if (!name.empty() && has(name)) {
      paths.push_back({name, slot});
    } else if (required) {
      refusal_ = why_missing(name, names());
    }
  }
  plan_ = plan_for(resolution_.root(), std::move(paths));
}

bool RowDecoder::has(std::string_view name) const {
  std::set<std::pair<const Type*, std::size_t>> tried;
  return leads_somewhere(*resolution_.root().reader, name, tried);
}

std::vector<std::string> RowDecoder::names() const { return names_in(*resolution_.root().reader); }

void RowDecoder::decode(std::string_view record, Row& row) const {
  if (!refusal_.empty()) throw BadInput(refusal_);
  Cursor cursor(record);
  if (wanted_fields_.is_of_envelopes && plan_.action == Plan::Action::keep) {
    row[plan_.paths.front().slot] = read_in_envelope(*plan_.conversion, cursor);
  } else {
    follow(plan_, cursor, row, 0);
  }
  require_end(cursor);
  if (const auto whole = wanted_fields_.whole_record; whole && row[*whole].kind() != Value::Kind::object) {
    throw BadInput(fmt::format("{} is not a record; skip bad records", excerpt(row[*whole])));
  }
}

RowDecoder::Plan RowDecoder::plan_for(const Conversion& conversion, std::vector<Path> paths) {
  const Type& type = *conversion.writer;
  if (paths.empty()) return {Plan::Action::skip, &type};
  const bool wanted_whole = std::ranges::any_of(paths, [](const Path& path) { return path.rest.empty(); });
  if (wanted_whole && paths.size() == 1) return {Plan::Action::keep, &type, &conversion, std::move(paths)};

  if (!wanted_whole && conversion.refusal.empty()) {
    if (type.kind == Kind::record) return plan_for_record(conversion, paths);
    // Entering several records at each level of a path would multiply the plans.
    if (type.kind == Kind::choice && std::ranges::count_if(type.branches, has_fields) == 1) {
      Plan plan{Plan::Action::enter_union, &type, &conversion};
      for (const Conversion* branch : conversion.branches) plan.parts.push_back(plan_for(*branch, paths));
      return plan;
    }
  }
  return {Plan::Action::search, &type, &conversion, std::move(paths)};
}

RowDecoder::Plan RowDecoder::plan_for_record(const Conversion& conversion, const std::vector<Path>& paths) {
  Plan plan{Plan::Action::enter_record, conversion.writer, &conversion};
  std::vector<Path> unwritten = paths;
  for (std::size_t i = 0; i < conversion.steps.size(); ++i) {
    const Conversion::Step& step = conversion.steps[i];
    if (!step.conversion) {
      plan.parts.push_back({Plan::Action::skip, conversion.writer->fields[i].type});
      continue;
    }
    std::vector<Path> inner;
    std::erase_if(unwritten, [&](const Path& path) {
      const auto rest = path_after(conversion.members[step.member].name, path.rest);
      if (rest) inner.push_back({*rest, path.slot});
      return rest.has_value();
    });
    plan.parts.push_back(plan_for(*step.conversion, std::move(inner)));
  }
  plan.paths = std::move(unwritten);
  return plan;
}

void RowDecoder::follow(const Plan& plan, Cursor& cursor, Row& row, std::size_t depth) {
  switch (plan.action) {
    case Plan::Action::skip: skip(*plan.type, cursor, depth); break;
    case Plan::Action::keep: row[plan.paths.front().slot] = read(*plan.conversion, cursor, depth); break;
    case Plan::Action::search: {
      const Value value = read(*plan.conversion, cursor, depth);
      for (const auto& [rest, slot] : plan.paths) row[slot] = value_at(value, rest);
      break;
    }
    case Plan::Action::enter_record:
      for (const Plan& part : plan.parts) follow(part, cursor, row, depth + 1);
      for (const auto& [rest, slot] : plan.paths) row[slot] = value_at(plan.conversion->members, rest);
      break;
    case Plan::Action::enter_union: follow(plan.parts[cursor.choice(plan.parts.size())], cursor, row, depth);
  }
}

void require_fields(const SharedSchema& schema, const WantedFields& wanted_fields) {
  try {
    const RowDecoder decoder(schema, nullptr, wanted_fields);
    for (const auto& [name, slot, required] : wanted_fields.named) {
      if (decoder.has(name)) continue;
      throw InvalidPipeline(fmt::format("the Avro schema has no field {}; {}", in_quotes(name),
                                        suggest_name(name, decoder.names())));
    }
  } catch (const BadInput& error) {
    throw InvalidPipeline(error.what());
  }
}

}  // namespace tidemark::io::detail::avro
