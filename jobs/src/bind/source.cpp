#include "bind/source.hpp"

#include <re2/re2.h>

#include <algorithm>

#include "bind/table.hpp"
#include "errors/refuse.hpp"
#include "functions/logic.hpp"
#include "tidemark/io/detail/header_fields.hpp"
#include "tidemark/io/detail/names.hpp"
#include "tidemark/io/message.hpp"
#include "tidemark/jobs/hooks.hpp"

// Binds a source: which fields it decodes, and where its times come from. Each step that reads the source is
// a branch, whose projection runs as the source decodes. Records have no schema, so a sample of the input is
// what finds a misspelt field before the run.

namespace tidemark::jobs {
namespace {

bool is_message_field(std::string_view name) {
  return name == Message::topic_field || name == Message::partition_field || name == Message::offset_field ||
         name == Message::key_field || name == Message::time_field;
}

/// Whether a search finds no record with the field. In a topic's late output only some records have headers,
/// so the first ones do not tell.
bool is_in_no_record(const ResolvedSource& resolved, const std::string& name) try {
  static_cast<void>(search_for_field(resolved, name));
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
  Branch(SourceBinder& source, StepNames names)
      : source_(source), names_(std::move(names)), index_(source.branches_.size()) {
    source.branches_.push_back(this);
  }

  const RowProperties& properties() const override { return source_.properties_; }
  const ResolvedSource* resolved() const override { return &source_.resolved_; }
  Presence presence(const std::string& name) override { return source_.presence(name); }
  std::optional<std::vector<std::string>> names() override {
    return source_.spec_.supplier ? source_.spec_.supplier->columns : std::nullopt;
  }
  std::size_t fetch(const std::string& name, Sharing sharing) override {
    return source_.fetch(name, sharing);
  }
  std::size_t spare() override { return source_.spare(); }
  std::optional<Expression> built_in(const std::string& name) override { return source_.built_in(name); }

  std::optional<Planned> add_to(plan::Plan& plan, const Diagnostics& diagnostics) override {
    const std::optional<plan::Id> scan = source_.id_;
    if (!scan) return std::nullopt;
    if (projection.explodes.empty() && !source_.scan_.branches[index_].verdict)
      return Planned{*scan, source_.scan_.names.main("read")};
    const char* const role = projection.condition ? "where" : "from";
    const std::string name = names_(projection.explodes.empty() ? role : "explode");
    return Planned{plan.add(plan::BranchRows{*scan, name, index_}, diagnostics), name};
  }

 private:
  SourceBinder& source_;
  StepNames names_;
  std::size_t index_;
};

SourceBinder::SourceBinder(const JobSpec& job, const ResolvedSource& resolved, StepNames names,
                           Diagnostics diagnostics, Notify notify)
    : resolved_(resolved),
      spec_(resolved.spec()),
      diagnostics_(std::move(diagnostics)),
      notify_(std::move(notify)),
      searches_fields_(job.file.has_value()),
      properties_{.timed = resolved.has_event_times() || !diagnostics_.was_read(),
                  .has_clock = resolved.has_clock(),
                  .zone = spec_.zone},
      scan_{.resolved = &resolved, .names = std::move(names)} {
  if (diagnostics_.was_read()) check_changes(resolved, diagnostics_);
  if (spec_.supplier) properties_.types = spec_.supplier->types;
  if (resolved.on_bad() == OnBad::skip) properties_.bad_to = spec_.name;
  if (!diagnostics_.at("timezone").attempt([&] { static_cast<void>(TimeReader({}, {.zone = spec_.zone})); }))
    properties_.zone = RowProperties{}.zone;
  if (const auto& time = spec_.time) scan_.event_time = clock("time", *time, spec_.time_format);
  if (!spec_.time) properties_.time_fields.emplace("", TimeOptions{.zone = properties_.zone});
  if (const auto& arrival = spec_.arrival)
    scan_.arrival_time = clock("arrival", *arrival, spec_.arrival_format.value_or(spec_.time_format));
}

std::unique_ptr<Binding> SourceBinder::branch(StepNames names) {
  if (spec_.changes) return table_branch(scan_, id_, properties_of_table(properties_, spec_), names("from"));
  return std::make_unique<Branch>(*this, std::move(names));
}

void SourceBinder::add_to(plan::Plan& plan) {
  if (!diagnostics_.is_clear()) return;
  for (const Binding* branch : branches_) {
    const plan::Projection& projection = branch->projection;
    const bool can_differ =
        branches_.size() > 1 && (projection.can_filter() || (properties_.bad_to && !projection.is_idle()));
    scan_.branches.push_back({projection, can_differ ? std::optional{spare()} : std::nullopt});
  }
  id_ = plan.add(scan_, diagnostics_);
}

void SourceBinder::add_bad_to(plan::Plan& plan) const {
  if (id_) plan.add(plan::WriteBad{*id_}, diagnostics_.at("bad-output"));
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
  diagnostics_.at(option).attempt([&] {
    const Phrase phrase = parse_phrase(text);
    const std::optional<std::string> field = field_named_by(phrase);
    const Expression value =
        field ? column(*field) : bind_expression(phrase, {filled_column, properties_.zone});
    if (field && !spec_.changes) scan_.fields[fetch(*field, Sharing::shared)].required = true;
    clock = {value, TimeReader(field.value_or(text), {format, properties_.zone}, notify_)};
    properties_.time_fields.emplace(field.value_or(""), TimeOptions{format, properties_.zone});
    if (option == "time") properties_.event_time_field = field;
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

/// The run would else find fault with its records for what is more likely a misspelling.
void SourceBinder::require_field(const std::string& name) {
  const bool expects_bad =
      spec_.on_bad ? spec_.on_bad == OnBad::skip : resolved_.has_messages() || spec_.bad_output;
  if (expects_bad || name.starts_with('_')) return;
  if (presence(name) == Presence::absent && !search_for_field(resolved_, name)) {
    const FieldNames names = sample().value_or(FieldSample{}).names;
    refuse("the first records have no field \"{}\"; {}", name,
           suggest_name(name, std::vector<std::string>(names.begin(), names.end())));
  }
}

Presence SourceBinder::presence(const std::string& name) {
  sample();
  if (!sample_) return Presence::unknown;
  sample_keys_towards(resolved_, name, *sample_);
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
  if (io::detail::is_header_field(name) && !resolved_.has_messages() && presence(name) == Presence::absent &&
      !spec_.follow && is_in_no_record(resolved_, name))
    return Expression{};
  const bool of_kafka = !resolved_.has_messages() && is_message_field(name);
  if ((name != time_field && !of_kafka) || (name != spec_.time && presence(name) == Presence::present))
    return std::nullopt;
  if (of_kafka) return Expression{};
  if (!properties_.timed) refuse_untimed();
  if (!scan_.event_time)
    return Expression::column(fetch(std::string(Message::time_field), Sharing::shared), name);
  if (!scan_.time_position) scan_.time_position = spare();
  return Expression::column(*scan_.time_position, name);
}

void SourceBinder::verify(const std::string& name) {
  if (!searches_fields_ || name == Field::whole_record || name.starts_with('_')) return;
  if (presence(name) != Presence::absent || (!spec_.follow && search_for_field(resolved_, name))) return;
  const FieldNames names = sample().value_or(FieldSample{}).names;
  if (spec_.follow && may_be_optional(name, names, scan_.fields)) return;
  diagnostics_.warn(fmt::format("WARNING: the first records have no field \"{}\"; {}", name,
                                suggest_name(name, std::vector<std::string>(names.begin(), names.end()))));
}

const std::optional<FieldSample>& SourceBinder::sample() {
  // The fields of such records are not those that they are read as.
  if (spec_.changes || spec_.has_envelopes) return sample_;
  if (!std::exchange(has_sampled_, true)) sample_ = sample_field_names(resolved_);
  return sample_;
}

}  // namespace tidemark::jobs
