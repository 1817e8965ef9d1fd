// Retractions into a second stage. A late click joins two sessions into one, and the count of sessions, with
// their mean size, corrects itself.

#include <iostream>

#include "tidemark/testing/script.hpp"
#include "tidemark/tidemark.hpp"

using namespace std::chrono_literals;
using namespace tidemark;
using testing::at;

using Session = Keyed<std::string, std::int64_t>;

int main() try {
  testing::Script<std::string> clicks;
  clicks.add("user 1", at(0min))
      .add("user 1", at(40min))
      .advance_watermark(at(2h))  // Two sessions close.
      .add("user 1", at(20min));  // This bridges them.

  Pipeline pipeline;
  pipeline.read(clicks.source())
      .key_by(std::identity{})
      .window(sessions(30min), {.allowed_lateness = 24h, .mode = Mode::retracting})
      .combine(count())
      .window(global_window(), {.trigger = repeat(after_count(1)), .empty_on_time = EmptyPane::skip})
      .combine(count(), mean(&Session::value))
      .for_each([](const std::tuple<std::int64_t, double>& result, const Stamp& stamp) {
        const auto& [session_count, mean_clicks] = result;
        std::cout << (stamp.retraction ? "- " : "+ ") << "sessions: " << session_count
                  << ", mean clicks: " << mean_clicks << '\n';
      });
  pipeline.run();
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
