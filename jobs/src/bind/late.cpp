#include "bind/late.hpp"

#include "plan/kept_headers.hpp"
#include "tidemark/io/message.hpp"

namespace tidemark::jobs {

plan::WriteLate::Output bind_late_output(std::string address, Binding& input, BindContext& records) {
  input.keep_late();
  const Origin* origin = input.origin();
  plan::WriteLate::Output output{.address = std::move(address), .adds_time = origin == nullptr};
  Layout& layout = output.layout;
  layout.times = input.flow().table_times();
  // The output is input to a later run, so every value stays as it was read.
  layout.format.guard_formulas = false;

  std::vector<std::string_view> place;
  if (origin != nullptr && origin->has_messages()) {
    place = {Message::topic_field, Message::partition_field, Message::offset_field, Message::key_field,
             Message::time_field};
    layout.key = {std::string(Message::key_field)};
  } else if (origin != nullptr) {
    place = {Field::file, Field::line_number};
  }
  const auto add_column = [&](std::string_view name) {
    layout.columns.push_back({std::string(name), Column::From::position, layout.columns.size()});
  };
  output.positions.push_back(records.explodes() ? records.record()
                                                : records.field(std::string(Field::whole_record)));
  layout.columns.push_back({.from = Column::From::members});
  for (const std::string_view name : place) {
    output.positions.push_back(records.field(std::string(name)));
    add_column(name);
  }
  if (output.adds_time) add_column(time_field);
  const std::size_t before_headers = layout.columns.size();
  if (origin != nullptr && origin->has_messages()) keep_headers(layout, output.address, before_headers);
  if (layout.columns.size() > before_headers)
    output.positions.push_back(records.field(std::string(io::detail::header_members_field)));
  add_column("_watermark");
  return output;
}

}  // namespace tidemark::jobs
