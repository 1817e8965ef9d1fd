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
