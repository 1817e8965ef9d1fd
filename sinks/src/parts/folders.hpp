#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "tidemark/io/detail/zone.hpp"
#include "tidemark/io/row_format.hpp"
#include "tidemark/io/value.hpp"
#include "tidemark/sink.hpp"
#include "tidemark/sinks/output_options.hpp"

namespace tidemark::sinks {

using io::detail::CalendarUnit;
using io::detail::Zone;

/// Whether readers such as DuckDB, which ignore the case of ASCII letters, take them for one name.
[[nodiscard]] bool is_same_column(std::string_view one, std::string_view other);

/// Where a row goes.
struct Folder {
  std::string path;  ///< Such as `day=2025-01-31/country=AT/`.

  /// How much of the path names the folder that is to be marked complete, or 0, and at which watermark.
  std::size_t marked_size = 0;
  Timestamp complete_at;
};

/// Puts rows in `name=value` folders. Its const members are safe on several threads at once.
class Folders {
 public:
  /// Throws `InvalidPipeline` if the partitions do not suit the columns.
  Folders(std::string_view root, const OutputOptions& options, const std::vector<OutputColumn>& columns);

  /// Comes before any row. Throws `InvalidPipeline` if the partitions do not suit the stream.
  void open(const StreamTraits& traits);

  /// Rows that append the same bytes are in the same folder. It is far quicker than `folder_of`.
  void append_key(Encoder& key, const Row& row, const Stamp& stamp) const;

  /// Throws `BadInput` if a value is too long for a folder's name.
  [[nodiscard]] Folder folder_of(const Row& row, const Stamp& stamp) const;

  /// The names of the levels, such as `day/country`.
  [[nodiscard]] std::string describe() const;

 private:
  struct Level : Partition {
    std::vector<OutputColumn> sources;  ///< Its column, or else those whose members may have it.
  };

  /// The deepest level that narrows the time of its folders.
  struct Timed {
    std::size_t level;
    CalendarUnit unit;
  };

  [[nodiscard]] static Value column_value(const Level& level, const Row& row, const Stamp& stamp);

  /// The watermark from which on no row is due whose time, of that kind, is before `end`.
  [[nodiscard]] std::optional<Timestamp> closing_of(Partition::Of of, Timestamp end) const;

  std::size_t room_;
  std::optional<std::string> zone_name_;
  Zone zone_;
  std::vector<Level> levels_;
  std::optional<Timed> timed_;
  StreamTraits traits_;
};

}  // namespace tidemark::sinks
