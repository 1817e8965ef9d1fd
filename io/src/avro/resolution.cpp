#include "avro/resolution.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "avro/defaults.hpp"
#include "text/text.hpp"
#include "tidemark/error.hpp"

namespace tidemark::io::detail::avro {
namespace {

using Kind = Type::Kind;

bool is_number(Kind kind) { return kind >= Kind::int32 && kind <= Kind::float64; }
bool is_text(Kind kind) { return kind == Kind::bytes || kind == Kind::string; }

bool is_promotion(Kind from, Kind to) {
  return (is_number(from) && is_number(to) && from < to) || (is_text(from) && is_text(to));
}

bool is_same_shape(const Type& writer, const Type& reader) {
  return writer.kind == reader.kind && writer.size == reader.size;
}

std::string_view unqualified(std::string_view name) { return name.substr(name.rfind('.') + 1); }

bool answers_to(const Type& reader, std::string_view name) {
  const auto matches = [&](std::string_view own) { return unqualified(own) == unqualified(name); };
  return matches(reader.name) || std::ranges::any_of(reader.aliases, matches);
}

/// The branch of a reader's union that suits best, or else the union. Only here do names of types matter.
const Type& branch_for(const Type& writer, const Type& reader) {
  const auto distance = [&](const Type* branch) {
    if (!is_same_shape(writer, *branch)) return is_promotion(writer.kind, branch->kind) ? 2 : 3;
    if (branch->name == writer.name) return 0;
    return answers_to(*branch, writer.name) ? 1 : 3;
  };
  const auto best = std::ranges::min_element(reader.branches, {}, distance);
  return best != reader.branches.end() && distance(*best) < 3 ? **best : reader;
}

std::vector<Value> match_symbols(const Type& writer, const Type& reader) {
  std::vector<Value> symbols;
  symbols.reserve(writer.symbols.size());
  for (const std::string& symbol : writer.symbols) {
    const bool kept = &writer == &reader || std::ranges::find(reader.symbols, symbol) != reader.symbols.end();
    symbols.push_back(kept ? Value::text(symbol) : reader.default_symbol);
  }
  return symbols;
}

/// The index of the writer's field that fills one of the reader's.
std::optional<std::size_t> source_of(const Type::Field& field, const Type& writer, const Type& reader) {
  const auto index_in = [](const Type& record, const std::string& name) -> std::optional<std::size_t> {
    const auto found = std::ranges::find(record.fields, name, &Type::Field::name);
    if (found == record.fields.end()) return std::nullopt;
    return found - record.fields.begin();
  };
  if (&writer == &reader) return &field - reader.fields.data();
  if (const auto index = index_in(writer, field.name)) return index;
  for (const std::string& alias : field.aliases) {
    if (const auto index = index_in(writer, alias); index && !index_in(reader, alias)) return index;
  }
  return std::nullopt;
}

}  // namespace

Resolution::Resolution(SharedSchema writer, SharedSchema reader)
    : writer_(std::move(writer)), reader_(reader ? std::move(reader) : writer_) {
  // The list grows as it is worked through. Recursion could be led as deep as a schema has types.
  conversion_for(writer_->root(), reader_->root(), "");
  for (std::size_t i = 0; i < conversions_.size(); ++i) complete(conversions_[i], places_[i]);
}

const Conversion* Resolution::conversion_for(const Type& writer, const Type& reader, std::string_view where) {
  const bool picks = reader.kind == Kind::choice && writer.kind != Kind::choice;
  const Type& target = picks ? branch_for(writer, reader) : reader;
  const Conversion*& known = known_[{&writer, &target}];
  if (!known) {
    known = &conversions_.emplace_back(Conversion{.writer = &writer, .reader = &target});
    places_.push_back(where);
  }
  return known;
}

void Resolution::complete(Conversion& conversion, std::string_view where) {
  const Type& writer = *conversion.writer;
  const Type& reader = *conversion.reader;
  if (writer.kind == Kind::choice) {
    for (const Type* branch : writer.branches)
      conversion.branches.push_back(conversion_for(*branch, &writer == &reader ? *branch : reader, where));
  } else if (!is_same_shape(writer, reader) && !is_promotion(writer.kind, reader.kind)) {
    conversion.refusal = fmt::format(
        "{} was written as {}, which cannot be read as the given schema's {}; change that schema",
        where.empty() ? "the record" : "field " + in_quotes(where), describe(writer), describe(reader));
  } else if (writer.kind == Kind::record) {
    match_fields(conversion);
  } else if (writer.kind == Kind::enumeration) {
    conversion.symbols = match_symbols(writer, reader);
  } else if (writer.items) {
    conversion.items = conversion_for(*writer.items, *reader.items, where);
  } else if (reader.logical) {
    // Only the writer knows its unit or its scale.
    conversion.logical = writer.logical ? writer.logical : reader.logical;
  }
}

void Resolution::match_fields(Conversion& conversion) {
  const Type& writer = *conversion.writer;
  const Type& reader = *conversion.reader;
  conversion.steps.resize(writer.fields.size());
  for (const Type::Field& field : reader.fields) {
    const std::size_t member = conversion.members.size();
    conversion.members.push_back({field.name, {}});
    conversion.members_size += sizeof(Member) + field.name.size();
    if (const auto source = source_of(field, writer, reader);
        source && !conversion.steps[*source].conversion) {
      conversion.steps[*source] = {conversion_for(*writer.fields[*source].type, *field.type, field.name),
                                   member};
    } else if (std::optional<Value> value = default_of(field)) {
      conversion.members.back().value = std::move(*value);
    } else {
      conversion.refusal =
          fmt::format("field {} was not written, and the given schema has no default of its type; add one",
                      in_quotes(field.name));
    }
  }
}

}  // namespace tidemark::io::detail::avro
