#include "beam/windowing.hpp"

#include <nanobind/stl/string.h>

#include "tidemark/error.hpp"

namespace tidemark::python::beam {
namespace {

class CustomWindows final : public WindowFunction {
 public:
  explicit CustomWindows(std::string name) : name_(std::move(name)) {}

  void assign(Timestamp time, std::vector<Window>& windows) const override {
    windows.push_back({time, time + tick});
  }
  [[nodiscard]] std::string describe() const override { return "custom:" + name_; }

 private:
  std::string name_;
};

Duration duration_from(nb::handle milliseconds) { return Duration{nb::cast<std::int64_t>(milliseconds)}; }

}  // namespace

Windows windows_from(const nb::tuple& windows) {
  const auto kind = nb::cast<std::string>(windows[0]);
  if (kind == "global") return global_window();
  if (kind == "custom") return std::make_shared<CustomWindows>(nb::cast<std::string>(windows[1]));
  const Duration size = duration_from(windows[1]);
  if (kind == "sessions") return sessions(size);
  if (kind == "fixed") return fixed(size, duration_from(windows[2]));
  return sliding(size, duration_from(windows[2]), duration_from(windows[3]));
}

Trigger trigger_from(const nb::tuple& trigger) {
  const auto kind = nb::cast<std::string>(trigger[0]);
  if (kind == "count") return after_count(nb::cast<std::int64_t>(trigger[1]));
  if (kind == "delay") return after_delay(duration_from(trigger[1]));

  std::vector<Trigger> children;
  for (std::size_t i = 1; i < trigger.size(); ++i)
    children.push_back(trigger_from(nb::cast<nb::tuple>(trigger[i])));
  if (kind == "default") return {};
  if (kind == "never") return never();
  if (kind == "watermark") return after_watermark();
  if (kind == "early") return children.at(0).early(children.at(1));
  if (kind == "late") return children.at(0).late(children.at(1));
  if (kind == "until") return children.at(0).until(children.at(1));
  if (kind == "repeat") return repeat(children.at(0));
  if (kind == "any") return after_any(std::move(children));
  if (kind == "all") return after_all(std::move(children));
  if (kind == "each") return after_each(std::move(children));
  throw InvalidPipeline("there is no trigger " + kind);
}

}  // namespace tidemark::python::beam
