#include "exec/projection.hpp"

#include <fmt/core.h>

#include "functions/conversions.hpp"

namespace tidemark::jobs {

Projector::Projector(const plan::Projection& projection, Frame input, const Failures& failures) {
  frames_.push_back(std::move(input));
  compute(projection.derivations);
  for (const plan::Explode& each : projection.explodes) explode(each);
  if (const auto& condition = projection.condition)
    frames_.push_back(
        result().select(rows_where(truths_in((*condition)(result()), result().size()), Truth::yes)));
  for (const Expression& check : projection.checks) static_cast<void>(check(result()));
  compute(projection.preparations);
  if (!failures.any()) return;

  // One item that fails takes all the rows of its record with it.
  Rows good;
  for (std::uint32_t row = 0; row < result().size(); ++row) {
    if (!failures.has(result().origin(row))) good.push_back(row);
  }
  frames_.push_back(result().select(std::move(good)));
}

void Projector::compute(const std::vector<plan::Compute>& columns) {
  Frame& frame = frames_.back();
  for (const auto& [position, value] : columns) frame.set(position, value(frame));
}

void Projector::explode(const plan::Explode& explode) {
  const Frame& frame = result();
  const Operand lists = explode.list(frame);
  Rows parents;
  Operand items = Operand::computed([&](Vector& out) {
    Cursor cursor{lists};
    for (std::uint32_t row = 0; row < frame.size(); ++row) {
      const Value& list = cursor[row];
      if (list.kind() == Value::Kind::list) {
        for (const Value& item : list.as_list()) out.push_back(item);
        parents.resize(out.size(), row);
      } else if (!is_absent(list)) {
        frame.fail(
            row,
            fmt::format(
                "\"{}\" needs a list to explode, but found {}; split or regexp_extract_all makes one of text",
                explode.name, excerpt(list)));
      }
    }
  });
  frames_.push_back(frame.pick(std::move(parents)));
  frames_.back().set(explode.item, std::move(items));
  compute(explode.derivations);
}

}  // namespace tidemark::jobs
