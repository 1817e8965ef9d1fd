#include "table/changes.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "table/database.hpp"
#include "tidemark/io/detail/advice.hpp"
#include "tidemark/io/detail/decimal.hpp"
#include "tidemark/io/detail/json.hpp"

namespace tidemark::sinks {

using detail::common_type;
using detail::type_of;
using io::detail::advice;
using io::detail::items_of;
using io::detail::outgrows_real;

namespace {

constexpr std::size_t batch_rows = 10'000;
constexpr std::size_t batch_bytes = std::size_t{8} << 20U;

std::size_t weight_of(const Value& value) {
  std::size_t bytes = sizeof value + (value.is_text() ? value.as_text().size() : 0);
  if (value.kind() == Value::Kind::list) {
    for (const Value& item : value.as_list()) bytes += weight_of(item);
  } else if (value.kind() == Value::Kind::object) {
    for (const Member& member : value.as_object()) bytes += member.name.size() + weight_of(member.value);
  }
  return bytes;
}

}  // namespace

/// Tells `visit` each value of one change with its place. Returns whether the change deletes.
template <class Visit>
bool ChangeReader::read(Decoder& decoder, const Visit& visit) {
  const bool deletes = decoder.get_byte() != 0;
  auto own_place = own_places_.begin();
  for (const std::string& name : written_) {
    if (!name.empty()) {
      visit(*own_place++, decode<Value>(decoder));
    } else if (const Value object = decode<Value>(decoder); object.kind() == Value::Kind::object) {
      auto place = places_of(object.as_object()).begin();
      for (const Member& member : object.as_object()) visit(*place++, member.value);
    }
  }
  if (plan_.rows_name_key()) note_key(decode<Value>(decoder));
  return deletes;
}

ChangeReader::ChangeReader(const TablePlan& plan, SpoolReader changes)
    : plan_(plan),
      written_(plan.columns.data(), plan.columns.size() - (plan.rows_name_key() ? 1 : 0)),
      changes_(std::move(changes)) {
  for (const std::string& name : written_) {
    if (name.empty()) continue;
    own_places_.push_back(columns_.size());
    columns_.push_back({name});
  }
  for (SpoolReader all = changes_; !all.at_end();) {
    for (Decoder piece(all.next()); !piece.at_end();) {
      read(piece, [this](std::size_t place, const Value& value) {
        columns_[place].type = common_type(columns_[place].type, type_of(value));
        if (outgrows_real(value)) columns_[place].outgrows_real = true;
      });
    }
  }
  move_members_to(std::ranges::find(written_, "") - written_.begin());
}

std::vector<ChangeReader::Change> ChangeReader::next() {
  std::vector<Change> batch;
  for (std::size_t bytes = 0; batch.size() < batch_rows && bytes < batch_bytes;) {
    if (decoder_.at_end()) decoder_ = Decoder(changes_.next());
    if (decoder_.at_end()) break;
    Change& change = batch.emplace_back();
    change.row.resize(columns_.size());
    change.deletes = read(decoder_, [&](std::size_t place, Value value) {
      bytes += weight_of(value);
      change.row[place] = std::move(value);
    });
  }
  return batch;
}

std::vector<std::string> ChangeReader::key() const {
  if (key_columns_.is_null()) return plan_.key;
  std::vector<std::string> names;
  for (const Value& name : items_of(key_columns_)) names.push_back(to_string(name));
  return names;
}

void ChangeReader::note_key(const Value& columns) {
  if (key_columns_.is_null()) key_columns_ = columns;
  if (std::ranges::is_permutation(items_of(columns), items_of(key_columns_))) return;
  throw Error(advice(
      "some rows for the table \"{}\" have the key {}, and others {}; name its columns with --primary-key",
      plan_.table, excerpt(key_columns_), excerpt(columns)));
}

const std::vector<std::size_t>& ChangeReader::places_of(std::span<const Member> members) {
  if (std::ranges::equal(members, last_names_, {}, &Member::name)) return last_places_;
  last_names_.clear();
  last_places_.clear();
  std::set<std::string> taken{""};
  for (const std::string& name : plan_.columns) taken.insert(folded(name));
  for (const Member& member : members) {
    std::string name = member.name;
    while (!taken.insert(folded(name)).second) name.insert(0, "input_");
    const auto [entry, is_new] = member_places_.try_emplace(folded(name), columns_.size());
    if (is_new) columns_.push_back({name});
    last_names_.push_back(member.name);
    last_places_.push_back(entry->second);
  }
  return last_places_;
}

/// From the end, where they were put as they were found.
void ChangeReader::move_members_to(std::size_t place) {
  const std::size_t own = own_places_.size();
  std::rotate(columns_.begin() + place, columns_.begin() + own, columns_.end());
  for (std::size_t i = place; i < own; ++i) own_places_[i] += member_places_.size();
  for (auto& [name, member_place] : member_places_) member_place -= own - place;
  for (std::size_t& member_place : last_places_) member_place -= own - place;
}

}  // namespace tidemark::sinks
