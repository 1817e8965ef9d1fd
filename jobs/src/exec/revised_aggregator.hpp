#pragma once

#include <atomic>
#include <cstddef>
#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "plan/contents.hpp"
#include "tidemark/detail/aggregator.hpp"
#include "tidemark/io/value.hpp"

namespace tidemark::jobs {

/// What the aggregators of groupings and tops share: the contents that each of their revisions had, and the
/// revision in which each accumulator began. A content has a value only in those that began with it or later.
///
/// A content stays if the revision before has one of the same canonical form. So one that is removed and
/// added again is new, and never takes up the state that some key's record still has from its first life.
class RevisedAggregator : public tidemark::detail::Aggregator, public tidemark::detail::Revisable {
 public:
  using Revision = tidemark::detail::Revision;
  using StoredStages = tidemark::detail::StoredStages;

  /// The form of a stage's state in one revision.
  struct Shape {
    std::vector<plan::Content> contents;
    std::string layout;
  };

  explicit RevisedAggregator(plan::Contents contents);

  [[nodiscard]] Revision revision() const final { return revision_; }
  [[nodiscard]] std::vector<std::string> revisable_parts() const final { return contents_.parts; }
  [[nodiscard]] std::string objection(const StoredStages& stages) const final;
  std::string revise(const StoredStages& stages, const tidemark::detail::Definition& definition) override;
  [[nodiscard]] std::string objection_to_windows() const final;
  [[nodiscard]] std::string revisions() const final { return stored_; }

  void revise_element(Revision from, Revision began, Decoder& element, Encoder& revised) const final;
  void set_beginning(void* accumulator, Revision began) const final;
  void note_loaded(Revision began) const final;

  void encode_element(const tidemark::detail::Column& values, std::size_t row, Encoder& encoder) const final;
  [[nodiscard]] double distance(Decoder stored, Decoder retracted) const override;

 protected:
  /// How many bytes of an accumulator come before those of the derived class. None in revision 0.
  [[nodiscard]] std::size_t header_size() const { return revision_ > 0 ? sizeof(Revision) : 0; }

  [[nodiscard]] Revision beginning_of(const void* accumulator) const {
    return revision_ > 0 ? *static_cast<const Revision*>(accumulator) : 0;
  }

  // These are for the header.
  void create_header(void* accumulator) const { set_beginning(accumulator, revision_); }
  void merge_header(void* into, const void* from) const;
  void save_header(const void* accumulator, Encoder& encoder) const;
  Revision load_header(Revision from, void* accumulator, Decoder& decoder) const;

  [[nodiscard]] const std::vector<plan::Content>& contents_in(Revision revision) const {
    return shapes_.at(revision).contents;
  }

  /// Where the revision `from` had what is now at `index`, if it had.
  [[nodiscard]] std::optional<std::size_t> index_in(Revision from, std::size_t index) const {
    return indexes_.at(from)[index];
  }

  /// A row of that revision's input as one of this, with only what a window needs that `began` then.
  [[nodiscard]] Row revised_row(Revision from, Revision began, const Row& row) const;

 private:
  struct History;

  /// Throws `InvalidPipeline` with an objection.
  [[nodiscard]] History history_in(const StoredStages& stages) const;
  [[nodiscard]] const plan::Dependent* dependent_of(const plan::Content& content, bool retracts) const;
  void index_revisions();

  plan::Contents contents_;
  std::vector<Shape> shapes_;  ///< By revision.
  std::vector<std::vector<std::optional<std::size_t>>> indexes_;
  Revision revision_ = 0;
  std::size_t width_ = 0;  ///< How many values a revised row has.
  bool retracts_ = false;
  std::string stored_;
  mutable std::atomic<Revision> oldest_loaded_ = std::numeric_limits<Revision>::max();
};

}  // namespace tidemark::jobs
