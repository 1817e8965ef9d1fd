#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "follow/context.hpp"
#include "follow/file_content.hpp"
#include "follow/saved_state.hpp"

namespace tidemark::sources::follow {

using io::detail::Framer;

/// What was written to a log between two rotations. It may move from file to file, by being renamed, copied
/// or compressed, and is read on from the same place.
class Generation {
 public:
  explicit Generation(SavedGeneration saved) : saved_(std::move(saved)) {}
  Generation(const Generation&) = delete;
  Generation& operator=(const Generation&) = delete;

  [[nodiscard]] const SavedGeneration& saved() const { return saved_; }

  /// Null if the generation's file is gone, or has yet to be looked for.
  [[nodiscard]] FileContent* content() const { return content_.get(); }

  /// The state of the generation's file when a rescan last found it. None if it has yet to be looked for.
  [[nodiscard]] const std::optional<FileState>& found_as() const { return found_as_; }

  /// Whether its file has been found moved, deleted or rewritten, so that it must be looked for.
  [[nodiscard]] bool is_disturbed() const { return is_disturbed_; }
  [[nodiscard]] bool is_lost() const { return is_lost_; }
  [[nodiscard]] bool is_finished() const { return saved_.finished_size.has_value(); }

  /// Whether it has been seen to hold no record. It is then too like other files to be known by its content.
  [[nodiscard]] bool is_blank() const {
    return !saved_.has_records && (is_drained_ || saved_.signature.tail.end == 0);
  }

  struct Location {
    std::string path;  ///< Empty if it can be reached only through its descriptor.
    FileState state;
    std::unique_ptr<FileContent> content;  ///< Null if the present one still serves.
    bool is_at_followed_path = false;
    bool is_sealed = false;  ///< The file is a copy, of which only what it now holds belongs to the log.
  };
  void settle(Location found);
  void lose();

  /// Gives its next block, if it has one for now. `name` is the followed path. Throws `Error` if lines are
  /// lost.
  [[nodiscard]] std::unique_ptr<Block> poll(Context& context, const std::string& name,
                                            std::size_t max_records, bool has_successor);

  /// Adds what the bookmarks of the block that it has just given need to know.
  void describe_block(SavedGenerations& generations) const;

  /// After a poll that gave nothing: what shows that it may have more. None if it cannot grow.
  [[nodiscard]] std::optional<FileSnapshot> snapshot() const;

  /// Ends a spell of reading. An open file can be read to its end even if it is deleted.
  void rest(bool keep_open);

 private:
  class Reader;

  [[nodiscard]] bool may_have_more();
  [[nodiscard]] std::unique_ptr<Block> next_block(Context& context, const std::string& name,
                                                  std::size_t max_records);
  [[nodiscard]] bool is_over(const std::string& name, bool has_successor);
  [[nodiscard]] bool report_loss(const Context& context, const std::string& name);
  void finish();

  [[nodiscard]] std::optional<std::size_t> read(std::span<char> buffer);
  [[nodiscard]] bool skip(std::uint64_t count);
  [[nodiscard]] bool is_intact();
  void advance(std::string_view bytes);

  SavedGeneration saved_;
  std::unique_ptr<FileContent> content_;
  std::optional<FileState> found_as_;
  FileState polled_as_;  ///< Its file, before the last poll read from it.
  bool is_disturbed_ = false;
  bool is_lost_ = false;
  bool is_drained_ = false;
  bool awaits_writer_ = false;  ///< It would be finished, but for a writer that has its file open.

  // The reading in hand.
  std::unique_ptr<Framer> framer_;
  std::uint64_t offset_ = 0;
  std::string start_;   ///< The first bytes, until they make a whole sample.
  std::string recent_;  ///< The bytes before `offset_`.
  bool is_verbatim_ = false;
  bool is_closing_ = false;  ///< The end of the content is the end of the input.
};

}  // namespace tidemark::sources::follow
