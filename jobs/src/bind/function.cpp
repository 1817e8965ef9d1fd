#include "bind/function.hpp"

#include <algorithm>

#include "bind/context.hpp"
#include "bind/gather.hpp"
#include "refuse.hpp"

namespace tidemark::jobs {
namespace {

Flow flow_after(const UserFunction& function, const Flow& given) {
  Flow flow = function.only_selects ? given : given.of_new_records();
  flow.is_table = given.is_table;
  return flow;
}

class Application final : public Gathering {
 public:
  Application(const UserFunction& function, std::unique_ptr<Binding> input, Names names)
      : Gathering(flow_after(function, input->flow())),
        function_(function),
        input_(std::move(input)),
        names_(std::move(names)),
        records_(*input_),
        given_{.flow = input_->flow(), .records = &records_},
        signature_{.types = input_->flow().types, .zone = flow().zone} {
    std::ranges::copy(given_.columns(), std::back_inserter(signature_.given));
  }

  Presence presence(const std::string& name) override {
    return function_.only_selects ? given_.presence(name) : Presence::unknown;
  }

  std::optional<std::vector<std::string>> names() override {
    return function_.only_selects ? given_.names() : std::nullopt;
  }

  std::optional<Column::From> stamp_of(const std::string& name) override {
    return function_.only_selects ? given_.stamp_of(name) : std::nullopt;
  }

  std::optional<Planned> add_to(plan::Plan& plan, const Blame& blame) override {
    const std::optional<Planned> input = input_->add_to(plan, blame);
    if (!input) return std::nullopt;
    const plan::Id results = plan.add(
        plan::Apply{input->rows, names_.main("function"), function_.bind(signature_), function_.only_selects},
        blame);
    const std::string name = names_("returned");
    return Planned{plan.add(gather(results, readers_, name), blame), name};
  }

 private:
  Type request(const std::string& name) override {
    if (function_.only_selects) return readers_.emplace_back(given_.reader(name)).type();
    if (name != time_field) return readers_.emplace_back(Expression::column(position_of(name), name)).type();
    if (!flow().timed) refuse_untimed();
    if (flow().is_table)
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
  Names names_;
  BindContext records_;
  Relation given_;
  UserFunction::Signature signature_;
  std::vector<Expression> readers_;
};

}  // namespace

std::unique_ptr<Binding> results_of(const UserFunction& function, std::unique_ptr<Binding> input,
                                    const Names& names) {
  return std::make_unique<Application>(function, std::move(input), names);
}

}  // namespace tidemark::jobs
