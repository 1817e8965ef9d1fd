#include <fmt/format.h>

#include <mutex>

#include "tidemark/detail/log_sink.hpp"
#include "tidemark/element.hpp"

namespace tidemark {

std::string to_string(const Window& window) {
  if (window.is_global()) return "global";
  return "[" + to_string(window.start) + ", " + to_string(window.end) + ")";
}

std::string_view to_string(Timing timing) {
  switch (timing) {
    case Timing::early: return "early";
    case Timing::on_time: return "on_time";
    case Timing::late: return "late";
    case Timing::unknown: break;
  }
  return "unknown";
}

}  // namespace tidemark

namespace tidemark::detail {

void print_text(std::ostream& out, std::string_view text) { out << fmt::format("{:?}", text); }

void print_stamp(std::ostream& out, const Stamp& stamp) {
  out << "at " << to_string(stamp.time) << " in " << to_string(stamp.window);
  if (stamp.pane.timing != Timing::unknown) {
    out << ", " << to_string(stamp.pane.timing) << " pane " << stamp.pane.index
        << (stamp.pane.last ? ", last" : "");
  }
  if (stamp.retraction) out << ", retracted";
}

void write_log_lines(std::ostream& out, std::string_view lines) {
  static std::mutex one_at_a_time;
  const std::scoped_lock lock{one_at_a_time};
  out << lines << std::flush;
}

}  // namespace tidemark::detail
