#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "tidemark/bytes.hpp"
#include "tidemark/detail/aggregator.hpp"
#include "tidemark/detail/batch_cursor.hpp"
#include "tidemark/detail/cell.hpp"
#include "tidemark/detail/encoded_keys.hpp"
#include "tidemark/detail/reader.hpp"
#include "tidemark/detail/writer.hpp"
#include "tidemark/journal.hpp"
#include "tidemark/windows.hpp"

// The compiled side of the typed API. Each function adds a step to a graph, or throws `InvalidPipeline`.

namespace tidemark::detail {

class Graph;

/// A handle to one stream of a graph.
struct Port {
  Graph* graph = nullptr;
  std::size_t stream = 0;
};

/// Appends a `Late<T>` to `out`, for a `T` in `values`.
using LateWrapper = void (*)(const Column& values, std::size_t row, Timestamp time, Timestamp watermark,
                             Place place, Column& out);

/// Appends a `Viewed<T, V>` to `out`, for a `T` in `values` and a view that is a `V`.
using ViewAttacher = void (*)(const Column& values, std::size_t row, const std::shared_ptr<const void>& view,
                              Column& out);

/// How a checkpoint keeps a side input's views, and the elements that wait for them.
struct ViewCodec {
  std::string signature;
  void (*save_view)(const void* view, Encoder& encoder);
  std::shared_ptr<const void> (*load_view)(Decoder& decoder);
  void (*save_element)(const Column& values, std::size_t row, Encoder& encoder);
  void (*load_element)(Decoder& decoder, Column& out);
};

/// Whether a stateless step looks at windows. If none does, they are assigned only inside the next stage.
enum class Sees : std::uint8_t { values, windows };

/// A log only shows its stream, and has no say in what the summary counts as accepted.
enum class SinkRole : std::uint8_t { output, log };

/// Whether a grouping has panes for the windows without elements between a key's first and last.
enum class Gaps : std::uint8_t { left, filled };

/// How a stream is windowed, with all that it has inherited.
struct Windowing {
  StreamTraits traits;
  bool has_sessions = false;

  // Whether a grouping of the stream could fire a window twice.
  bool can_fire_twice = false;
  std::optional<Mode> mode;
};

[[nodiscard]] Windowing windowing_of(Port stream);

Port add_source(Graph& graph, std::unique_ptr<Reader> reader, ColumnMaker records);
Port bad_records_of(Port source);
void add_journal(Port source, std::unique_ptr<Journal> journal, const std::string& name);

/// Adds a stateless step, and returns its first output. The others are the streams numbered after it.
Port add_transform(Port input, const char* kind, Sees sees, std::span<const ColumnMaker> outputs,
                   Transform transform);
Port add_flatten(std::span<const Port> inputs);
Port allowing_repeats(Port input);

/// Sets a stream's windows and firing. With no `windows`, only the firing changes.
Port add_windowing(Port input, Windows windows, const Firing& firing);

/// `assign` forwards each element in a session of its own.
Port add_element_sessions(Port input, Transform assign, const Firing& firing);
[[nodiscard]] Window session_of(Timestamp time, Duration gap);

Port add_grouping(Port input, const char* kind, KeyEncoder keys, std::unique_ptr<Aggregator> aggregator,
                  ColumnMaker panes, Gaps gaps = Gaps::left);
Port add_stateful(Port input, const char* kind, KeyEncoder keys, std::unique_ptr<Handler> handler,
                  ColumnMaker outputs);

/// `views` is a stream of `std::shared_ptr<const void>`.
Port add_side_input(Port input, Port views, std::shared_ptr<const void> empty_view, ViewAttacher attach,
                    const std::optional<ViewCodec>& codec, ColumnMaker outputs);

/// Returns the stream of late elements of the grouping, stateful step or side input that made `output`.
Port late_elements_of(Port output, LateWrapper wrap, ColumnMaker late);

void add_sink(Port input, SinkRole role, std::unique_ptr<Writer> writer, const std::string& name);
void name_step(Port output, std::string name);
void define_step(Port output, const std::string& part, std::string definition);

}  // namespace tidemark::detail
