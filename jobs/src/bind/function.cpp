#include "bind/function.hpp"

#include <algorithm>

#include "bind/context.hpp"
#include "bind/derived_binding.hpp"
#include "errors/refuse.hpp"

namespace tidemark::jobs {
namespace {

RowProperties properties_after(const UserFunction& function, const RowProperties& given) {
  RowProperties properties = function.only_selects ? given : given.of_new_records();
  properties.is_table = given.is_table;
  return properties;
}

class Application final : public DerivedBinding {
 public:
  Application(const UserFunction& function, std::unique_ptr<Binding> input, StepNames names)
      : DerivedBinding(properties_after(function, input->properties())),
        function_(function),
        input_(std::move(input)),
        names_(std::move(names)),
        records_(*input_),
        given_{.properties = input_->properties(), .records = &records_},
        signature_{.types = input_->properties().types, .zone = properties().zone} {
    std::ranges::copy(given_.columns(), std::back_inserter(signature_.given));
  }

  Presence presence(const std::string& name) override {
    return function_.only_selects ? given_.presence(name) : Presence::unknown;
  }

  std::optional<std::vector<std::string>> names() override {
    return function_.only_selects ? given_.names() : std::nullopt;
  }

  std::optional<OutputColumn::From> stamp_of(const std::string& name) override {
    return function_.only_selects ? given_.stamp_of(name) : std::nullopt;
  }

  std::optional<Planned> add_to(plan::Plan& plan, const Diagnostics& diagnostics) override {
    const std::optional<Planned> input = input_->add_to(plan, diagnostics);
    if (!input) return std::nullopt;
    const plan::Id results = plan.add(
        plan::Apply{input->rows, names_.main("function"), function_.bind(signature_), function_.only_selects},
        diagnostics);
    const std::string name = names_("returned");
    return Planned{plan.add(load_fields(results, readers_, name), diagnostics), name};
  }

 private:
  Type request(const std::string& name) override {
    if (function_.only_selects) return readers_.emplace_back(given_.reader(name)).type();
    if (name != time_field) return readers_.emplace_back(Expression::column(position_of(name), name)).type();
    if (!properties().timed) refuse_untimed();
    if (properties().is_table)
      refuse(
          "what a function makes of a table's rows has no _time; derive a field of it before the function");
    return readers_.emplace_back(event_time_reader()).type();
  }

  std::size_t position_of(const std::string& name) {
    std::vector<Field>& wanted = signature_.wanted;
    const std::size_t position = std::ranges::find(wanted, name, &Field::name) - wanted.begin();
    if (position == wanted.size()) wanted.push_back({name});
    return position;
  }

  const UserFunction& function_;
  std::unique_ptr<Binding> input_;
  StepNames names_;
  BindContext records_;
  Relation given_;
  UserFunction::Signature signature_;
  std::vector<Expression> readers_;
};

}  // namespace

std::unique_ptr<Binding> results_of(const UserFunction& function, std::unique_ptr<Binding> input,
                                    const StepNames& names) {
  return std::make_unique<Application>(function, std::move(input), names);
}

}  // namespace tidemark::jobs
