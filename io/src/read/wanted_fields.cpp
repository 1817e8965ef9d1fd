#include "tidemark/io/detail/wanted_fields.hpp"

#include <algorithm>

namespace tidemark::io::detail {

WantedFields::WantedFields(const std::vector<Field>& fields) : size(fields.size()) {
  for (std::size_t slot = 0; slot < size; ++slot) {
    const std::string& name = fields[slot].name;
    const std::size_t first = std::ranges::find(fields, name, &Field::name) - fields.begin();
    if (first != slot) {
      repeats.emplace_back(first, slot);
    } else if (name == Field::whole_record) {
      whole_record = slot;
    } else if (name == Field::file) {
      file = slot;
    } else if (name == Field::line_number) {
      line_number = slot;
    } else {
      const auto requires_it = [&](const Field& field) { return field.name == name && field.required; };
      named.push_back({name, slot, std::ranges::any_of(fields, requires_it)});
    }
  }
}

WantedFields WantedFields::sparing(const std::set<std::string>& names) const {
  WantedFields lenient = *this;
  for (Wanted& wanted : lenient.named) wanted.required = wanted.required && !names.contains(wanted.name);
  return lenient;
}

WantedFields WantedFields::without(const std::set<std::string>& names) const {
  WantedFields less = *this;
  less.named.clear();
  for (const Wanted& wanted : named)
    names.contains(wanted.name) ? less.unread.push_back(wanted.slot) : less.named.push_back(wanted);
  return less;
}

void WantedFields::fill_repeats(std::span<Vector> fields, std::size_t first_row) const {
  for (const auto& [first, again] : repeats) {
    for (std::size_t row = first_row; row < fields[first].size(); ++row)
      fields[again].copy_from(fields[first], row);
  }
}

}  // namespace tidemark::io::detail
