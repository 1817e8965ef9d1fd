#include <nanobind/stl/string.h>

#include <deque>
#include <span>
#include <unordered_map>

#include "beam/packing.hpp"
#include "beam/steps.hpp"
#include "tidemark/keyed_stream.hpp"

namespace tidemark::python::beam {
namespace {

using BeamBundle = Bundle<BeamElement, BeamElement>;
using Call = StatefulCall<std::string_view, BeamElement, std::string, BeamElement>;

/// Python lets a DoFn give its output any time. In a batch that must make nothing late.
Skew skew_for(bool is_batch) { return {.allowed = max_duration, .holds_watermark = is_batch}; }

/// Neighbouring inputs that have the same side inputs.
struct Piece {
  const std::vector<SideInput>* sides = nullptr;
  Packer inputs;
};

/// There are enough of them for worker processes to share evenly.
std::deque<Piece> pieces_of(const BeamBundle& bundle) {
  const std::size_t size = 1 + (bundle.size() / 128);
  std::deque<Piece> pieces;
  for (std::size_t i = 0; i < bundle.size(); ++i) {
    const BeamElement& element = bundle.value(i);
    if (i % size == 0 || element.sides != *pieces.back().sides) pieces.emplace_back().sides = &element.sides;
    pieces.back().inputs.add(PackedElement::of(element, bundle.stamp(i)));
  }
  return pieces;
}

void run_bundle(const nb::object& stage, BeamBundle& bundle) {
  const std::deque<Piece> pieces = pieces_of(bundle);
  std::string_view packed;
  const SharedObject result = in_python([&] {
    nb::list given;
    for (const Piece& piece : pieces)
      given.append(nb::make_tuple(bytes_to_python(piece.inputs.bytes()), sides_to_python(*piece.sides)));
    nb::object taken = stage.attr("process")(given);
    packed = view_of(taken);
    return share(std::move(taken));
  });

  Unpacker outputs{packed};
  for (std::size_t i = 0; i < bundle.size(); ++i)
    while (const auto output = outputs.next()) bundle.emit(i, output->copy(), output->stamp);
  while (const auto output = outputs.next()) bundle.emit_at_finish(output->copy(), output->stamp);
}

/// Gives each element its `placement`.
BeamStream placed(const BeamStream& input, bool is_batch) {
  const auto place = [](BeamBundle& bundle) {
    for (std::size_t i = 0; i < bundle.size(); ++i) {
      BeamElement element = bundle.value(i);
      Stamp stamp = bundle.stamp(i);
      if (const auto placement = std::exchange(element.placement, std::nullopt)) {
        stamp.time = placement->time;
        stamp.window = {placement->window_start, placement->window_end};
      }
      bundle.emit(i, std::move(element), stamp);
    }
  };
  return input.process_bundles<BeamElement>(place, {.spans_steps = false}, skew_for(is_batch));
}

/// The calls of each key and window, in order.
std::vector<std::vector<Call*>> cells_of(std::span<Call> calls) {
  std::vector<std::vector<Call*>> cells;
  std::unordered_map<const std::string*, std::size_t> by_state;
  for (Call& call : calls) {
    const auto [found, is_new] = by_state.try_emplace(&call.state(), cells.size());
    if (is_new) cells.emplace_back();
    cells[found->second].push_back(&call);
  }
  return cells;
}

nb::tuple call_to_python(const Call& call) {
  const Stamp stamp{.time = call.time(), .window = call.window(), .pane = call.pane()};
  if (call.element() != nullptr) return nb::make_tuple(nb::none(), input_to_python(*call.element(), stamp));
  return nb::make_tuple(std::string(call.timer()), input_to_python({.key = call.key()}, stamp));
}

/// Of `(name, is_on_clock, due)`, where `due` is `None` to cancel it.
void set_timer(Call& call, nb::handle setting) {
  const auto name = nb::cast<std::string>(setting[0]);
  const nb::object due = setting[2];
  if (nb::cast<bool>(setting[1])) {
    due.is_none() ? call.cancel_clock_timer(name) : call.set_clock_timer(name, time_from(due));
  } else {
    due.is_none() ? call.cancel_timer(name) : call.set_timer(name, time_from(due));
  }
}

void apply_result(Call& call, nb::handle result) {
  const nb::object packed = result[0];
  Unpacker outputs{view_of(packed)};
  while (const auto output = outputs.next()) {
    BeamElement element = output->copy();
    element.placement = placement_of(output->stamp);
    call.emit(std::move(element));
  }
  for (const nb::handle setting : nb::cast<nb::list>(result[1])) set_timer(call, setting);
}

void run_calls(const nb::object& stage, std::span<Call> calls) {
  const std::vector<std::vector<Call*>> cells = cells_of(calls);
  nb::list given;
  for (const std::vector<Call*>& cell : cells) {
    nb::list of_cell;
    for (const Call* call : cell) of_cell.append(call_to_python(*call));
    given.append(nb::make_tuple(bytes_to_python(cell.front()->state()), of_cell));
  }

  const nb::object taken = stage.attr("process")(given);
  for (std::size_t i = 0; i < cells.size(); ++i) {
    const nb::object results = taken[i][1];
    for (std::size_t call = 0; call < cells[i].size(); ++call) apply_result(*cells[i][call], results[call]);
    Call& last = *cells[i].back();
    last.state() = bytes_from(taken[i][0]);
    if (last.state().empty()) last.clear();
  }
}

}  // namespace

BeamStream process(const BeamStream& input, const std::string& name, nb::object stage,
                   const Bundling& bundling, bool is_batch) {
  const auto run = [shared = share(std::move(stage))](BeamBundle& bundle) { run_bundle(*shared, bundle); };
  return input.process_bundles<BeamElement>(run, bundling, skew_for(is_batch)).named(name);
}

BeamStream process_with_state(const BeamStream& input, const std::string& name, nb::object stage,
                              const Bundling& bundling, bool is_batch) {
  const auto run = [shared = share(std::move(stage))](std::span<Call> calls) {
    in_python([&] { run_calls(*shared, calls); });
  };
  const auto keyed = input.allow_repeats().key_by(key_of);
  return placed(keyed.stateful_batches<std::string, BeamElement>(run, bundling).named(name), is_batch);
}

BeamStream reopen_sessions(const BeamStream& input, Duration gap, bool is_batch) {
  const auto note_place = [](const BeamElement& element, Emitter<BeamElement>& out) {
    BeamElement noted = element;
    noted.placement = placement_of(out.stamp());
    out.emit(std::move(noted));
  };
  return placed(input.process<BeamElement>(note_place).window(sessions(gap)), is_batch);
}

}  // namespace tidemark::python::beam
