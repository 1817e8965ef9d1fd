#include "serialize/record_writer.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "text/text.hpp"

namespace tidemark::io::detail::serialize {

bool RecordWriter::append(std::string& out, const Value& record, const Terms& terms) {
  terms_ = &terms;
  path_.clear();
  return write_record(out, record);
}

std::string RecordWriter::misfit() const {
  const auto& [path, value, type, fault] = misfit_;
  const std::string subject =
      path.empty() ? "the row" : "the field " + in_quotes(fmt::format("{}", fmt::join(path, ".")));
  if (type.empty()) return fmt::format("{} {}", subject, fault);
  return fmt::format("{} is {}, which the type {} cannot hold", subject, excerpt(value), type);
}

bool RecordWriter::refuse(const Value& value, std::string_view type) {
  misfit_.path = path_;
  misfit_.value = value;
  misfit_.type = type;
  return false;
}

bool RecordWriter::refuse_field(std::string_view name, std::string_view fault) {
  misfit_ = {.path = path_, .fault = fault};
  if (!name.empty()) misfit_.path.push_back(name);
  return false;
}

bool RecordWriter::pass_over(const Member& member) {
  const bool is_empty_list = member.value.kind() == Value::Kind::list && member.value.as_list().empty();
  if (member.value.is_null() || (is_empty_list && omits_empty_lists())) return true;
  if (path_.empty() && terms_->optional.contains(member.name)) return true;
  return refuse_field(member.name, "is not in the schema");
}

}  // namespace tidemark::io::detail::serialize
