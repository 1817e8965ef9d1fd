// Matches each impression of an advert with the clicks on it in the next ten minutes.

#include <iostream>

#include "tidemark/tidemark.hpp"

using namespace std::chrono_literals;
using namespace tidemark;

struct Event {
  std::string impression;
  Timestamp time;
};
BOOST_DESCRIBE_STRUCT(Event, (), (impression, time))

int main() try {
  const std::vector<Event> shown{{"i1", Timestamp{0min}}, {"i2", Timestamp{1min}}, {"i3", Timestamp{30min}}};
  const std::vector<Event> clicked{
      {"i1", Timestamp{4min}}, {"i2", Timestamp{12min}}, {"i3", Timestamp{31min}}};

  Pipeline pipeline;
  const auto keyed = [&](const std::vector<Event>& events) {
    return pipeline.from_values(events, event_time(&Event::time).watermark_delay(5s))
        .key_by(&Event::impression);
  };
  const auto impressions = keyed(shown);
  impressions.left_join(keyed(clicked), {.from = 0min, .to = 10min}).for_each([](const auto& match) {
    const auto& [impression, click] = match.value;
    std::cout << match.key << ": "
              << (click ? "clicked after " + to_string(click->time - impression.time) : "no click") << '\n';
  });
  pipeline.run();
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
