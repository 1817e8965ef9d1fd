#pragma once

#include <cstddef>
#include <ostream>
#include <sstream>
#include <string>
#include <string_view>
#include <utility>

#include "tidemark/detail/print.hpp"
#include "tidemark/sink.hpp"

namespace tidemark::detail {

/// Writes and flushes the lines, one caller at a time.
void write_log_lines(std::ostream& out, std::string_view lines);

template <class T>
class LogSink final : public Sink<T> {
 public:
  LogSink(std::ostream& out, std::string label) : out_(out), label_(std::move(label)) {}

  void encode(const Elements<T>& elements, std::string& encoded) const override {
    std::ostringstream lines;
    for (std::size_t i = 0; i < elements.size(); ++i) {
      if (!label_.empty()) lines << label_ << ": ";
      print(lines, elements.value(i));
      print_stamp(lines << ' ', elements.stamp(i));
      lines << '\n';
    }
    encoded += lines.view();
  }

  void write(const Elements<T>& /*elements*/, std::string_view encoded) override {
    write_log_lines(out_, encoded);
  }

 private:
  std::ostream& out_;
  std::string label_;
};

}  // namespace tidemark::detail
