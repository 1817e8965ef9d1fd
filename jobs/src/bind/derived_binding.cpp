#include "bind/derived_binding.hpp"

#include <algorithm>

namespace tidemark::jobs {
namespace {

RowProperties properties_of(const std::vector<const Relation*>& inputs) {
  RowProperties properties = inputs.front()->properties;
  for (const Relation* input : std::span(inputs).subspan(1))
    properties = properties.united_with(input->properties);
  return properties;
}

class UnionBinding final : public DerivedBinding {
 public:
  UnionBinding(std::vector<const Relation*> inputs, std::string name, std::optional<Firing> firing)
      : DerivedBinding(properties_of(inputs)),
        inputs_(std::move(inputs)),
        readers_(inputs_.size()),
        name_(std::move(name)),
        firing_(std::move(firing)) {}

  Presence presence(const std::string& name) override {
    Presence best = Presence::absent;
    for (const Relation* input : inputs_) best = std::max(best, input->presence(name));
    return best;
  }

  std::optional<std::vector<std::string>> names() override {
    std::vector<std::string> all;
    for (const Relation* input : inputs_) {
      const auto own = input->names();
      if (!own) return std::nullopt;
      for (const std::string& name : *own) {
        if (std::ranges::count(all, name) == 0) all.push_back(name);
      }
    }
    return all;
  }

  std::optional<OutputColumn::From> stamp_of(const std::string& name) override {
    const auto stamp = inputs_.front()->stamp_of(name);
    const auto agrees = [&](const Relation* input) { return input->stamp_of(name) == stamp; };
    return std::ranges::all_of(inputs_, agrees) ? stamp : std::nullopt;
  }

  std::optional<Planned> add_to(plan::Plan& plan, const Diagnostics& diagnostics) override {
    std::vector<plan::Id> parts;
    for (std::size_t i = 0; i < inputs_.size(); ++i) {
      const std::optional<plan::Id>& rows = inputs_[i]->rows;
      if (!rows) return std::nullopt;
      if (inputs_.size() == 1)
        return Planned{plan.add(load_fields(*rows, readers_[i], name_), diagnostics), name_};
      const plan::Id part =
          plan.add(load_fields(*rows, readers_[i], name_ + '.' + inputs_[i]->name), diagnostics);
      parts.push_back(firing_ ? plan.add(plan::WindowInto{part, global_window(), *firing_}, diagnostics)
                              : part);
    }
    return Planned{plan.add(plan::Union{std::move(parts), name_}, diagnostics), name_};
  }

 private:
  Type request(const std::string& name) override {
    const Presence best = name == Field::whole_record ? Presence::absent : presence(name);
    std::vector<Expression> found;
    found.reserve(inputs_.size());
    for (const Relation* input : inputs_)
      found.push_back(input->presence(name) < best ? input->lenient_reader(name) : input->reader(name));
    for (std::size_t i = 0; i < found.size(); ++i) readers_[i].push_back(found[i]);
    return common_type(found);
  }

  std::vector<const Relation*> inputs_;
  std::vector<std::vector<Expression>> readers_;
  std::string name_;
  std::optional<Firing> firing_;
};

}  // namespace

std::size_t DerivedBinding::fetch(const std::string& name, Sharing sharing) {
  const auto is_shared = [&](const Fetched& field) {
    return field.name == name && field.sharing == Sharing::shared;
  };
  const auto known = std::ranges::find_if(fetched_, is_shared);
  if (known != fetched_.end() && sharing == Sharing::shared) return known->position;
  fetched_.push_back({name, request(name), spare(), sharing});
  return fetched_.back().position;
}

Type DerivedBinding::type_at(std::size_t position) const {
  const auto found = std::ranges::find(fetched_, position, &Fetched::position);
  return found == fetched_.end() ? Type::any : found->type;
}

plan::Project DerivedBinding::load_fields(plan::Id input, const std::vector<Expression>& readers,
                                          std::string name) const {
  plan::Project project{.input = input, .name = std::move(name), .width = width_, .projection = projection};
  for (std::size_t i = 0; i < fetched_.size(); ++i)
    project.loads.push_back({fetched_[i].name, fetched_[i].position, readers[i]});
  if (!projection.is_idle()) project.bad_to = properties_.bad_to;
  return project;
}

std::unique_ptr<Binding> union_of(std::vector<const Relation*> inputs, std::string name,
                                  std::optional<Firing> firing) {
  return std::make_unique<UnionBinding>(std::move(inputs), std::move(name), std::move(firing));
}

}  // namespace tidemark::jobs
