#include "bind/source.hpp"

#include <re2/re2.h>

#include <algorithm>

#include "bind/table.hpp"
#include "functions/logic.hpp"
#include "refuse.hpp"
#include "tidemark/io/detail/header_fields.hpp"
#include "tidemark/io/detail/names.hpp"
#include "tidemark/io/message.hpp"
#include "tidemark/jobs/hooks.hpp"

namespace tidemark::jobs {
namespace {

bool is_message_field(std::string_view name) {
  return name == Message::topic_field || name == Message::partition_field || name == Message::offset_field ||
         name == Message::key_field || name == Message::time_field;
}

/// Of the late output of a topic, only the records that had headers have them, so the first do not tell.
bool is_in_no_record(const Origin& origin, const std::string& name) try {
  static_cast<void>(search_for_field(origin, name));
  return false;
} catch (const InvalidPipeline&) {
  return true;
}

/// `event-time`, `Date/Time` and `time(s)` are expressions too, but much more likely names.
bool is_unlike_a_name(const std::string& text) {
  static const RE2 sign(R"(['"|*,]| \+ |[ \[]\d|::)");
  return RE2::PartialMatch(text, sign);
}

}  // namespace

class SourceBinder::Branch final : public Binding {
 public:
  Branch(SourceBinder& source, Names names)
      : source_(source), names_(std::move(names)), index_(source.branches_.size()) {
    source.branches_.push_back(this);
  }

  const Flow& flow() const override { return source_.flow_; }
  const Origin* origin() const override { return &source_.origin_; }
  Presence presence(const std::string& name) override { return source_.presence(name); }
  std::optional<std::vector<std::string>> names() override {
    return source_.spec_.supplier ? source_.spec_.supplier->columns : std::nullopt;
  }
  std::size_t fetch(const std::string& name, Sharing sharing) override {
    return source_.fetch(name, sharing);
  }
  std::size_t spare() override { return source_.spare(); }
  std::optional<Expression> built_in(const std::string& name) override { return source_.built_in(name); }

  std::optional<Planned> add_to(plan::Plan& plan, const Blame& blame) override {
    const std::optional<plan::Id> scan = source_.id_;
    if (!scan) return std::nullopt;
    if (projection.explodes.empty() && !source_.scan_.branches[index_].verdict)
      return Planned{*scan, source_.scan_.names.main("read")};
    const char* const role = projection.condition ? "where" : "from";
    const std::string name = names_(projection.explodes.empty() ? role : "explode");
    return Planned{plan.add(plan::Tap{*scan, name, index_}, blame), name};
  }

 private:
  SourceBinder& source_;
  Names names_;
  std::size_t index_;
};

SourceBinder::SourceBinder(const JobSpec& job, const Origin& origin, Names names, Blame blame, Notify notify)
    : origin_(origin),
      spec_(origin.spec()),
      blame_(std::move(blame)),
      notify_(std::move(notify)),
      searches_fields_(job.file.has_value()),
      flow_{.timed = origin.has_event_times() || !blame_.was_read(),
            .has_clock = origin.has_clock(),
            .zone = spec_.zone},
      scan_{.origin = &origin, .names = std::move(names)} {
  if (blame_.was_read()) check_changes(origin, blame_);
  if (spec_.supplier) flow_.types = spec_.supplier->types;
  if (origin.on_bad() == OnBad::skip) flow_.bad_to = spec_.name;
  if (!blame_.at("timezone").attempt([&] { static_cast<void>(TimeReader({}, {.zone = spec_.zone})); }))
    flow_.zone = Flow{}.zone;
  if (const auto& time = spec_.time) scan_.event_time = clock("time", *time, spec_.time_format);
  if (!spec_.time) flow_.time_fields.emplace("", TimeOptions{.zone = flow_.zone});
  if (const auto& arrival = spec_.arrival)
    scan_.arrival_time = clock("arrival", *arrival, spec_.arrival_format.value_or(spec_.time_format));
}

std::unique_ptr<Binding> SourceBinder::branch(Names names) {
  if (spec_.changes) return table_branch(scan_, id_, flow_of_table(flow_, spec_), names("from"));
  return std::make_unique<Branch>(*this, std::move(names));
}

void SourceBinder::add_to(plan::Plan& plan) {
  if (!blame_.is_clear()) return;
  for (const Binding* branch : branches_) {
    const plan::Projection& projection = branch->projection;
    const bool can_differ =
        branches_.size() > 1 && (projection.can_filter() || (flow_.bad_to && !projection.is_idle()));
    scan_.branches.push_back({projection, can_differ ? std::optional{spare()} : std::nullopt});
  }
  id_ = plan.add(scan_, blame_);
}

void SourceBinder::add_bad_to(plan::Plan& plan) const {
  if (id_) plan.add(plan::WriteBad{*id_}, blame_.at("bad-output"));
}

/// Clocks are bound first, so the positions of their fields are those that the decoder fills.
std::optional<plan::Scan::Clock> SourceBinder::clock(std::string_view option, const std::string& text,
                                                     const std::string& format) {
  const auto column = [this](const std::string& name) {
    if (spec_.changes) return table_reader(scan_, name);
    require_field(name);
    return Expression::column(fetch(name, Sharing::shared), name);
  };
  // An empty cell for the time of day would else be joined to the date, and give midnight.
  const auto filled_column = [&](const std::string& name) {
    const Expression cells = column(name);
    return only_where(absence_of(cells, false), cells).named(name);
  };
  std::optional<plan::Scan::Clock> clock;
  blame_.at(option).attempt([&] {
    const Phrase phrase = parse_phrase(text);
    const std::optional<std::string> field = field_named_by(phrase);
    const Expression value = field ? column(*field) : bind_expression(phrase, {filled_column, flow_.zone});
    if (field && !spec_.changes) scan_.fields[fetch(*field, Sharing::shared)].required = true;
    clock = {value, TimeReader(field.value_or(text), {format, flow_.zone}, notify_)};
    flow_.time_fields.emplace(field.value_or(""), TimeOptions{format, flow_.zone});
    if (option == "time") flow_.event_time_field = field;
  });
  return clock;
}

std::optional<std::string> SourceBinder::field_named_by(const Phrase& phrase) {
  const std::string& text = phrase.text();
  const Presence known = presence(text);
  if (known == Presence::present) return text;
  const Syntax* const syntax = phrase.tree_or_null();
  if (syntax != nullptr && syntax->kind == Syntax::Kind::field) return syntax->name;
  const bool is_plain = !is_unlike_a_name(text);
  if (known == Presence::unknown)
    return is_plain || !is_expression(phrase) ? std::optional{text} : std::nullopt;
  const std::set<std::string> used = syntax == nullptr ? std::set<std::string>{} : syntax->fields();
  const auto is_there = [this](const std::string& name) { return presence(name) == Presence::present; };
  return is_plain && (used.empty() || !std::ranges::all_of(used, is_there)) ? std::optional{text}
                                                                            : std::nullopt;
}

/// The run would blame its records for what is more likely a misspelling.
void SourceBinder::require_field(const std::string& name) {
  const bool expects_bad =
      spec_.on_bad ? spec_.on_bad == OnBad::skip : origin_.has_messages() || spec_.bad_output;
  if (expects_bad || name.starts_with('_')) return;
  if (presence(name) == Presence::absent && !search_for_field(origin_, name)) {
    const FieldNames names = sample().value_or(FieldSample{}).names;
    refuse("the first records have no field \"{}\"; {}", name,
           suggest_name(name, std::vector<std::string>(names.begin(), names.end())));
  }
}

Presence SourceBinder::presence(const std::string& name) {
  sample();
  if (!sample_) return Presence::unknown;
  sample_keys_towards(origin_, name, *sample_);
  return sample_->names.contains(name) ? Presence::present : Presence::absent;
}

std::size_t SourceBinder::fetch(const std::string& name, Sharing sharing) {
  const auto known = shared_.find(name);
  if (known != shared_.end() && sharing == Sharing::shared) return known->second;
  if (known == shared_.end()) verify(name);
  scan_.fields.push_back({name});
  scan_.positions.push_back(spare());
  if (sharing == Sharing::shared) shared_[name] = scan_.positions.back();
  return scan_.positions.back();
}

std::optional<Expression> SourceBinder::built_in(const std::string& name) {
  if (io::detail::is_header_field(name) && !origin_.has_messages() && presence(name) == Presence::absent &&
      !spec_.follow && is_in_no_record(origin_, name))
    return Expression{};
  const bool of_kafka = !origin_.has_messages() && is_message_field(name);
  if ((name != time_field && !of_kafka) || (name != spec_.time && presence(name) == Presence::present))
    return std::nullopt;
  if (of_kafka) return Expression{};
  if (!flow_.timed) refuse_untimed();
  if (!scan_.event_time)
    return Expression::column(fetch(std::string(Message::time_field), Sharing::shared), name);
  if (!scan_.time_position) scan_.time_position = spare();
  return Expression::column(*scan_.time_position, name);
}

void SourceBinder::verify(const std::string& name) {
  if (!searches_fields_ || name == Field::whole_record || name.starts_with('_')) return;
  if (presence(name) != Presence::absent || (!spec_.follow && search_for_field(origin_, name))) return;
  const FieldNames names = sample().value_or(FieldSample{}).names;
  if (spec_.follow && may_be_optional(name, names, scan_.fields)) return;
  blame_.warn(fmt::format("WARNING: the first records have no field \"{}\"; {}", name,
                          suggest_name(name, std::vector<std::string>(names.begin(), names.end()))));
}

const std::optional<FieldSample>& SourceBinder::sample() {
  // The fields of such records are not those that they are read as.
  if (spec_.changes || spec_.has_envelopes) return sample_;
  if (!std::exchange(has_sampled_, true)) sample_ = sample_field_names(origin_);
  return sample_;
}

}  // namespace tidemark::jobs
