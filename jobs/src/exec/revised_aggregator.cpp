#include "exec/revised_aggregator.hpp"

#include <boost/describe/class.hpp>

#include <algorithm>
#include <cmath>
#include <functional>
#include <tuple>

#include "errors/refuse.hpp"

// Lets a job gain and lose aggregates between runs without rewriting its state.
//
// Each change begins a revision. If `max(price)` is added beside `count()`, a window that was open before
// goes on counting, and gives null for the maximum, of which it has seen only a part. Windows that begin
// later give both.

namespace tidemark::jobs {
namespace plan {

BOOST_DESCRIBE_STRUCT(Content, (), (canonical_form, name, call, function, positions, since))

}  // namespace plan

BOOST_DESCRIBE_STRUCT(RevisedAggregator::Shape, (), (contents, layout))

struct RevisedAggregator::History {
  tidemark::detail::Definition fixed;
  std::vector<Shape> shapes;
};

namespace {

using plan::Content;
using tidemark::detail::Definition;

double distance_between(const Value& stored, const Value& retracted);

template <class Values, class Projection = std::identity>
double total_distance(const Values& stored, const Values& retracted, Projection value_of = {}) {
  if (stored.size() != retracted.size()) return 1;
  double total = 0;
  for (std::size_t i = 0; i < stored.size(); ++i)
    total += distance_between(std::invoke(value_of, stored[i]), std::invoke(value_of, retracted[i]));
  return total;
}

/// Format 1 has rows whose arithmetic was rounded, and in which `min` and `max` made numbers of all numerals.
double distance_between(const Value& stored, const Value& retracted) {
  if (stored == retracted) return 0;
  if (stored.kind() == retracted.kind()) {
    if (stored.kind() == Value::Kind::list) return total_distance(stored.as_list(), retracted.as_list());
    if (stored.kind() == Value::Kind::object)
      return total_distance(stored.as_object(), retracted.as_object(), &Member::value);
  }
  const Value then = to_number_or_null(stored);
  const Value now = to_number_or_null(retracted);
  if (then.is_null() || now.is_null()) return 1;
  return std::abs(then.as_real() - now.as_real()) / (1 + std::abs(then.as_real()) + std::abs(now.as_real()));
}

std::string words_for(const Definition& definition, const std::string& part) {
  const auto found = definition.find(part);
  return found == definition.end() || found->second.empty() ? "none" : found->second;
}

const Content* find_form(const std::vector<Content>& contents, const std::string& form) {
  const auto found = std::ranges::find(contents, form, &Content::canonical_form);
  return found == contents.end() ? nullptr : &*found;
}

bool has_same_form(const RevisedAggregator::Shape& a, const RevisedAggregator::Shape& b) {
  const auto form_of = [](const Content& content) {
    return std::tie(content.canonical_form, content.positions);
  };
  return a.layout == b.layout && std::ranges::equal(a.contents, b.contents, {}, form_of, form_of);
}

/// Only a step that takes retractions stores the arguments of its aggregates, so no other minds their places.
void forget_positions(std::vector<Content>& contents) {
  for (Content& content : contents) {
    if (!content.function.empty()) content.positions.clear();
  }
}

/// What later steps hold of an aggregate, such as their keys, they know by its name.
void require_same_column(const Content& content, const std::vector<Content>& before,
                         const plan::Dependent& dependent) {
  const auto earlier = std::ranges::find(before, content.name, &Content::name);
  if (content.call.empty() || earlier == before.end() || earlier->canonical_form == content.canonical_form)
    return;
  const bool reads_alike = earlier->call == content.call;
  refuse(R"(its {} was {}, and is now {}, while {} depends on "{}")", reads_alike ? "formula" : "aggregate",
         reads_alike ? earlier->canonical_form : earlier->call,
         reads_alike ? content.canonical_form : content.call, dependent.what, content.name);
}

std::string too_early(const Content& content, const plan::Dependent& dependent) {
  return fmt::format(R"({0} depends on "{1}", which is null in the windows that began before it was added. )"
                     R"(Add "{1}" by itself first, and use it once those windows have expired)",
                     dependent.what, content.name);
}

std::string describe_change(const std::vector<Content>& before, const std::vector<Content>& now) {
  std::vector<std::string> kept;
  std::vector<std::string> added;
  std::vector<std::string> dropped;
  for (const Content& content : now) {
    if (!content.call.empty())
      (find_form(before, content.canonical_form) != nullptr ? kept : added).push_back(content.call);
  }
  for (const Content& content : before) {
    if (!content.call.empty() && find_form(now, content.canonical_form) == nullptr)
      dropped.push_back(content.call);
  }
  if (added.empty() && dropped.empty()) return "";
  std::string words = "keeps " + (kept.empty() ? "none of its aggregates" : listed(kept));
  if (!dropped.empty()) words += "; drops " + listed(dropped);
  if (!added.empty()) words += "; starts " + listed(added) + ", null in the windows that have already begun";
  return words;
}

}  // namespace

RevisedAggregator::RevisedAggregator(plan::Contents contents)
    : contents_(std::move(contents)), shapes_{{contents_.list}} {
  index_revisions();
}

RevisedAggregator::History RevisedAggregator::history_in(const StoredStages& stages) const {
  const tidemark::detail::StoredStage& stored = stages.at(contents_.stage);
  if (stored.revisions.empty())
    return {contents_.fixed, {{contents_.recall(stages), words_for(stored.definition, "layout")}}};
  Decoder in{stored.revisions};
  return {decode<Definition>(in), decode<std::vector<Shape>>(in)};
}

const plan::Dependent* RevisedAggregator::dependent_of(const Content& content, bool retracts) const {
  const auto found = contents_.dependents.find(content.name);
  const bool counts = found != contents_.dependents.end() && (retracts || !found->second.only_retractions);
  return counts ? &found->second : nullptr;
}

std::string RevisedAggregator::objection(const StoredStages& stages) const try {
  if (contents_.list.empty()) return "";
  const History history = history_in(stages);
  for (const auto& [part, text] : contents_.fixed) {
    const std::string was = words_for(history.fixed, part);
    if (const std::string is = words_for(contents_.fixed, part); was != is)
      refuse("its {} was {}, and is now {}", part, was, is);
  }
  const tidemark::detail::StoredStage& stored = stages.at(contents_.stage);
  const bool retracts = words_for(stored.definition, "mode") == "retracting";
  const std::vector<Content>& before = history.shapes.back().contents;
  for (const Content& content : contents_.list) {
    const plan::Dependent* const dependent = dependent_of(content, retracts);
    if (dependent == nullptr) continue;
    require_same_column(content, before, *dependent);
    if (stored.has_keys && find_form(before, content.canonical_form) == nullptr)
      return too_early(content, *dependent);
  }
  return "";
} catch (const InvalidPipeline& error) {
  return error.what();
}

std::string RevisedAggregator::revise(const StoredStages& stages, const Definition& definition) {
  if (contents_.list.empty()) return "";
  const auto stored = stages.find(contents_.stage);
  const bool has_keys = stored != stages.end() && stored->second.has_keys;
  const bool takes_retractions = words_for(definition, "input") == "with retractions";
  std::vector<Shape> shapes = has_keys ? history_in(stages).shapes : std::vector<Shape>{};
  Shape now{contents_.list, words_for(definition, "layout")};
  if (!takes_retractions) forget_positions(now.contents);

  std::string news;
  if (!shapes.empty()) {
    std::vector<Content>& before = shapes.back().contents;
    if (!takes_retractions) forget_positions(before);
    news = describe_change(before, now.contents);
    for (Content& content : now.contents) {
      const Content* const earlier = find_form(before, content.canonical_form);
      content.since = earlier != nullptr ? earlier->since : shapes.size();
    }
    if (has_same_form(shapes.back(), now)) shapes.pop_back();
  }
  shapes.push_back(std::move(now));
  shapes_ = std::move(shapes);
  retracts_ = words_for(definition, "mode") == "retracting";
  index_revisions();

  Encoder out;
  encode(contents_.fixed, out);
  encode(shapes_, out);
  stored_ = out.bytes();
  return news;
}

void RevisedAggregator::index_revisions() {
  revision_ = shapes_.size() - 1;
  const std::vector<Content>& now = shapes_.back().contents;
  indexes_.assign(shapes_.size(), std::vector<std::optional<std::size_t>>(now.size()));
  width_ = 0;
  for (std::size_t i = 0; i < now.size(); ++i) {
    for (const std::size_t position : now[i].positions) width_ = std::max(width_, position + 1);
    for (Revision from = now[i].since; from < revision_; ++from) {
      const std::vector<Content>& then = contents_in(from);
      indexes_[from][i] =
          std::ranges::find(then, now[i].canonical_form, &Content::canonical_form) - then.begin();
    }
    indexes_[revision_][i] = i;
  }
}

std::string RevisedAggregator::objection_to_windows() const {
  for (const Content& content : contents_in(revision_)) {
    const plan::Dependent* const dependent = dependent_of(content, retracts_);
    if (dependent != nullptr && content.since > oldest_loaded_) return too_early(content, *dependent);
  }
  return "";
}

Row RevisedAggregator::revised_row(Revision from, Revision began, const Row& row) const {
  const std::vector<Content>& now = contents_in(revision_);
  Row revised(width_);
  for (std::size_t i = 0; i < now.size(); ++i) {
    const std::optional<std::size_t> earlier = index_in(from, i);
    if (!earlier || now[i].since > began) continue;
    const std::vector<std::uint64_t>& positions = contents_in(from)[*earlier].positions;
    for (std::size_t k = 0; k < positions.size(); ++k) revised[now[i].positions.at(k)] = row.at(positions[k]);
  }
  return revised;
}

void RevisedAggregator::revise_element(Revision from, Revision began, Decoder& element,
                                       Encoder& revised) const {
  encode(revised_row(from, began, decode<Row>(element)), revised);
}

void RevisedAggregator::encode_element(const tidemark::detail::Column& values, std::size_t row,
                                       Encoder& encoder) const {
  tidemark::detail::values_of<Row>(values).with(row, [&](const Row& fields) { encode(fields, encoder); });
}

double RevisedAggregator::distance(Decoder stored, Decoder retracted) const {
  return total_distance(decode<Row>(stored), decode<Row>(retracted));
}

void RevisedAggregator::set_beginning(void* accumulator, Revision began) const {
  if (revision_ > 0) new (accumulator) Revision{began};
}

void RevisedAggregator::note_loaded(Revision began) const {
  // A checkpoint is loaded by one thread, and no key that comes back from a spill is older than those.
  if (began < oldest_loaded_.load(std::memory_order_relaxed)) oldest_loaded_ = began;
}

void RevisedAggregator::merge_header(void* into, const void* from) const {
  set_beginning(into, std::min(beginning_of(into), beginning_of(from)));
}

void RevisedAggregator::save_header(const void* accumulator, Encoder& encoder) const {
  if (revision_ > 0) encoder.put_count(beginning_of(accumulator));
}

RevisedAggregator::Revision RevisedAggregator::load_header(Revision from, void* accumulator,
                                                           Decoder& decoder) const {
  const Revision began = from > 0 ? decoder.get_count() : 0;
  set_beginning(accumulator, began);
  note_loaded(began);
  return began;
}

}  // namespace tidemark::jobs
