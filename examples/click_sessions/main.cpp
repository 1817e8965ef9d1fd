// Sums each user's clicks by session, and writes a line for each: click_sessions [OUTPUT]

#include <iostream>

#include "tidemark/sinks/files.hpp"
#include "tidemark/tidemark.hpp"

using namespace std::chrono_literals;
using namespace tidemark;
using std::chrono::sys_seconds;

struct Click {
  std::string user;
  std::int64_t clicks;
  sys_seconds time;
};

int main(int argc, char** argv) try {
  const std::vector<Click> clicks{{"Andy", 1, sys_seconds{1603112520s}},
                                  {"Sam", 1, sys_seconds{1603113240s}},
                                  {"Andy", 1, sys_seconds{1603115820s}},
                                  {"Andy", 1, sys_seconds{1603113600s}}};
  const auto line = [](const Keyed<std::string, std::int64_t>& session, const Stamp& stamp) {
    return session.key + " " + std::to_string(session.value) + " " + to_string(stamp.window);
  };

  Pipeline pipeline;
  pipeline.from_values(clicks, event_time(&Click::time))
      .key_by(&Click::user)
      .window(sessions(30min), {.allowed_lateness = 24h})
      .combine(sum(&Click::clicks))
      .write(text(argc > 1 ? argv[1] : "-", line));
  pipeline.run();
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
