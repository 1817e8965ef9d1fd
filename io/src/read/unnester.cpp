#include "tidemark/io/detail/unnester.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "read/unreadable.hpp"
#include "text/text.hpp"
#include "tidemark/io/detail/conversions.hpp"
#include "tidemark/io/detail/seen_fields.hpp"
#include "tidemark/io/detail/value_path.hpp"

namespace tidemark::io::detail {
namespace {

using tidemark::detail::Entries;
using tidemark::detail::Entry;
using MemberList = std::vector<Member>;

constexpr std::string_view envelope_field = "_envelope";

/// An object, apart from the first list on a path.
struct Envelope {
  Envelope(std::span<const Member> members, std::string_view path) {
    for (const Member& member : members) {
      const auto rest = list == nullptr ? path_after(member.name, path) : std::nullopt;
      if (!rest || member.value.is_null()) {
        others.push_back(member);
      } else if (member.value.kind() == Value::Kind::object && !rest->empty()) {
        Envelope inner(member.value.as_object(), *rest);
        others.push_back({member.name, Value::object(std::move(inner.others))});
        list = inner.list;
        name = inner.name;
        path_left = inner.path_left;
      } else {
        list = &member.value;
        name = member.name;
        path_left = *rest;
      }
    }
  }

  MemberList others;
  const Value* list = nullptr;
  std::string_view name;
  std::string_view path_left;
};

/// The fields that are in reach at one level of a record.
struct FieldScope {
  FieldScope() = default;

  FieldScope(MemberList own, const FieldScope* around) : visible(std::move(own)), outer(around) {
    const auto own_count = std::ssize(visible);
    for (const Member& member : outer->visible) {
      const bool is_taken = std::any_of(visible.begin(), visible.begin() + own_count,
                                        [&](const Member& each) { return each.name == member.name; });
      (is_taken ? hidden : visible).push_back(member);
    }
    if (!outer->hidden.empty()) hidden.push_back({std::string(envelope_field), Value::object(outer->hidden)});
  }

  /// Each `_envelope.` at the start of the path leads one level out.
  [[nodiscard]] const Value* find(std::string_view path) const {
    const std::string_view rest = path_after(envelope_field, path).value_or("");
    return rest.empty() || outer == nullptr ? find_at(visible, path) : outer->find(rest);
  }

  MemberList visible;  ///< Its own, and then the outer ones that have other names.
  MemberList hidden;   ///< The rest of the outer ones.
  const FieldScope* outer = nullptr;
};

[[noreturn]] void refuse_unreadable(std::string_view field, const Value& value) {
  if (field == Field::whole_record)
    field = std::ranges::find_if(value.as_object(), holds_unreadable, &Member::value)->name;
  throw BadInput(fmt::format(
      "field {} has a value that cannot be read, such as a time out of range, NaN, an infinity or "
      "half a surrogate pair; correct the record",
      in_quotes(field)));
}

}  // namespace

struct Unnester::Shared {
  Shared(const std::vector<Field>& wanted, std::string list_path,
         std::span<const std::string_view> place_fields)
      : fields(wanted), path(std::move(list_path)), contents(contents_of(place_fields)) {
    for (const Field& field : fields) {
      if (std::ranges::count(place_fields, field.name) > 0) envelope_fields.push_back(field);
    }
  }

  /// The list comes first, so that a mistake in its name is the one reported.
  [[nodiscard]] WantedFields contents_of(std::span<const std::string_view> place_fields) const {
    std::vector<Field> inside{{path}};
    for (const Field& field : fields) {
      if (std::ranges::count(place_fields, field.name) == 0) inside.push_back(field);
    }
    return WantedFields(inside);
  }

  std::vector<Field> fields;
  std::string path;
  WantedFields contents;
  SeenFields seen_fields{contents};
  std::vector<Field> envelope_fields{{std::string(Field::whole_record)}};
};

/// The unnesting of one chunk.
class Unnester::Expansion {
 public:
  Expansion(Shared& shared, Records<Row>& records, Items& items)
      : shared_(shared), records_(records), items_(items), unseen_(shared.seen_fields.unseen()) {}

  void add(const Row& envelope, const Entry& entry) {
    envelope_ = &envelope;
    entry_ = entry;
    const std::size_t before = records_.entries().size();
    open(envelope.front().as_object(), shared_.path, {});
    if (records_.entries().size() == before)
      pass_on({.kind = Entry::Kind::empty, .bundled = entry.bundled}, nullptr);
  }

  /// For an item without a value.
  void pass_on(const Entry& entry, const Value* part) {
    entry_ = entry;
    records_.entries().add_without_value(entry);
    note(part != nullptr ? *part : Value{});
  }

 private:
  void open(std::span<const Member> members, std::string_view path, const FieldScope& outer) {
    Envelope envelope(members, path);
    if (envelope.list == nullptr) return emit(std::move(envelope.others), outer);
    if (envelope.path_left.empty() && !unseen_.empty() && unseen_.front() == 0) see(0);
    const FieldScope context(std::move(envelope.others), &outer);
    // Converters from XML write a list of one as that item.
    const bool is_list = envelope.list->kind() == Value::Kind::list;
    if (!is_list && envelope.list->kind() != Value::Kind::object)
      return refuse(*envelope.list, envelope.name);
    for (const Value& item : is_list ? envelope.list->as_list() : std::span(envelope.list, 1)) {
      if (item.kind() != Value::Kind::object) {
        emit({{std::string(envelope.name), item}}, context);
      } else if (envelope.path_left.empty()) {
        emit({item.as_object().begin(), item.as_object().end()}, context);
      } else {
        open(item.as_object(), envelope.path_left, context);
      }
    }
  }

  void emit(MemberList own, const FieldScope& outer) {
    FieldScope scope(std::move(own), &outer);
    if (!scope.hidden.empty())
      scope.visible.push_back({std::string(envelope_field), Value::object(std::move(scope.hidden))});
    Value record = Value::object(std::move(scope.visible));
    note_seen_fields(record, outer);
    records_.build([&](Row& row) { fill(row, record, outer); }, entry_.time, entry_.arrival);
    note(std::move(record));
  }

  void refuse(const Value& list, std::string_view name) {
    records_.build([&](Row&) { refuse_value(list, name, "a list"); });
    note({});
  }

  void fill(Row& row, const Value& record, const FieldScope& outer) const {
    std::size_t next_place = 1;
    for (const auto& [name, required] : shared_.fields) {
      if (next_place < shared_.envelope_fields.size() && shared_.envelope_fields[next_place].name == name) {
        row.push_back((*envelope_)[next_place++]);
        continue;
      }
      const Value* const found = find(name, record, outer);
      if (found == nullptr && required) throw BadInput(why_missing(name, paths_in(record.as_object())));
      if (found != nullptr && holds_unreadable(*found)) refuse_unreadable(name, *found);
      row.push_back(found != nullptr ? *found : Value{});
    }
  }

  static const Value* find(std::string_view path, const Value& record, const FieldScope& outer) {
    if (path == Field::whole_record) return &record;
    const std::string_view rest = path_after(envelope_field, path).value_or("");
    const Value* const outside = rest.empty() ? nullptr : outer.find(rest);
    return outside != nullptr ? outside : find_at(record.as_object(), path);
  }

  void note_seen_fields(const Value& record, const FieldScope& outer) {
    if (unseen_.empty()) return;
    for (const std::size_t field : std::vector(unseen_)) {
      if (find(shared_.contents.named[field].name, record, outer) != nullptr) see(field);
    }
    if (!std::exchange(has_sampled_, true)) shared_.seen_fields.add_sample(paths_in(record.as_object()));
  }

  void see(std::size_t field) {
    shared_.seen_fields.mark_seen(field);
    std::erase(unseen_, field);
  }

  /// For the item that has just been added. All of an envelope's but the first continue it.
  void note(Value part) {
    Entries& entries = records_.entries();
    const std::size_t item = entries.size() - 1;
    entries.bundled.set(item, entry_.bundled ? 1 : 0);
    entries.strays.set(item, entry_.stray && entries[item].is_record() ? 1 : 0);
    items_.add(item, std::exchange(entry_.bundled, true), std::move(part));
  }

  Shared& shared_;
  Records<Row>& records_;
  Items& items_;
  std::vector<std::size_t> unseen_;
  bool has_sampled_ = false;
  const Row* envelope_ = nullptr;
  Entry entry_;
};

Unnester::Unnester(const std::vector<Field>& fields, std::string path,
                   std::span<const std::string_view> place_fields)
    : shared_(std::make_unique<Shared>(fields, std::move(path), place_fields)) {}

Unnester::~Unnester() = default;

const std::vector<Field>& Unnester::envelope_fields() const { return shared_->envelope_fields; }

void Unnester::expand(const Decode& decode, Records<Row>& records, Items& items) const {
  Vectors envelopes;
  Entries entries;
  Records<Row> decoded{envelopes, entries};
  Items within;
  decode(decoded, within);

  Expansion expansion(*shared_, records, items);
  Entries& out = records.entries();
  out.events.insert(out.events.end(), entries.events.begin(), entries.events.end());
  for (std::size_t item = 0; item < entries.size(); ++item) {
    const Entry entry = entries[item];
    if (entry.kind == Entry::Kind::record) {
      envelopes.with(entries.row(item), [&](const Row& envelope) { expansion.add(envelope, entry); });
      continue;
    }
    expansion.pass_on(entry, within.part(item));
    if (entry.kind == Entry::Kind::bad) out.reject(out.size() - 1, entries.reasons.at(item));
  }
}

void Unnester::finish() const { shared_->seen_fields.check(); }
std::string Unnester::save() const { return shared_->seen_fields.save(); }
void Unnester::restore(std::string_view saved) { shared_->seen_fields.restore(saved); }

}  // namespace tidemark::io::detail
