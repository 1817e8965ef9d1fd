// A timer reports each cart that is left for half an hour of event time without a checkout.

#include <iostream>

#include "tidemark/tidemark.hpp"

using namespace std::chrono_literals;
using namespace tidemark;

struct Action {
  std::string cart;
  std::optional<std::string> item;  // None is a checkout.
  Timestamp time;
};

using Items = std::vector<std::string>;
using Cart = StatefulContext<std::string, Items, Keyed<std::string, Items>>;

int main() try {
  const std::vector<Action> actions{{"c1", "kettle", Timestamp{0min}},
                                    {"c2", "lamp", Timestamp{5min}},
                                    {"c1", "tea", Timestamp{20min}},
                                    {"c2", std::nullopt, Timestamp{25min}}};
  const auto on_action = [](const Action& action, Cart& cart) {
    if (action.item) {
      cart.state().push_back(*action.item);
      cart.set_timer("abandoned", action.time + 30min);
    } else {
      cart.clear();
      cart.cancel_timer("abandoned");
    }
  };
  const auto on_timer = [](std::string_view /*name*/, Cart& cart) {
    cart.emit({cart.key(), std::move(cart.state())});
    cart.clear();
  };

  Pipeline pipeline;
  pipeline.from_values(actions, event_time(&Action::time).watermark_delay(1min))
      .key_by(&Action::cart)
      .stateful<Items, Keyed<std::string, Items>>(on_action, on_timer)
      .log(std::cout, "abandoned");
  pipeline.run();
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
