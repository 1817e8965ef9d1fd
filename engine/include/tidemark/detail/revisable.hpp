#pragma once

#include <any>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "tidemark/bytes.hpp"

// A grouping may compute other things than it did when its checkpoint was taken. Each such change begins a
// *revision*. No stored key is rewritten for it: a key's record says which revision wrote it, and is
// converted as it is loaded. A grouping that has never changed is at revision 0, where nothing of this is
// stored.

namespace tidemark::detail {

using Revision = std::uint64_t;

/// What a step's state means, by part, such as `window` or `key`.
using Definition = std::map<std::string, std::string>;

/// What the last checkpoint says of a stage that has not finished.
struct StoredStage {
  Definition definition;
  std::string revisions;  ///< What `Revisable::revisions` gave. Release 0.1.0 stored none.
  bool has_keys = false;
};

using StoredStages = std::map<std::string, StoredStage>;

/// An `Aggregator` that can load what its earlier revisions have saved.
class RevisionReader {
 public:
  virtual ~RevisionReader() = default;

  [[nodiscard]] virtual Revision revision() const = 0;
  virtual void load_earlier(Revision from, void* accumulator, Decoder& decoder) const = 0;
  [[nodiscard]] virtual std::any load_earlier_kept(Revision from, Decoder& decoder) const = 0;
};

/// An `Aggregator` that may change between runs. Each of its accumulators knows in which revision it *began*,
/// and has no value for what was added later.
class Revisable : public RevisionReader {
 public:
  /// The parts of the stage's definition that `objection` judges.
  [[nodiscard]] virtual std::vector<std::string> revisable_parts() const = 0;

  /// Why the aggregator cannot go on from what its stage has stored, or an empty text if it can.
  [[nodiscard]] virtual std::string objection(const StoredStages& stages) const = 0;

  /// Goes on from `stages`, which are empty if the stage starts afresh. The aggregator's traits may change.
  /// Returns what is new, in words that can follow the step's name, or nothing.
  virtual std::string revise(const StoredStages& stages, const Definition& definition) = 0;

  /// An objection that only shows once all keys have been loaded, or an empty text.
  [[nodiscard]] virtual std::string objection_to_windows() const = 0;

  /// The list of revisions, as bytes for a checkpoint to keep.
  [[nodiscard]] virtual std::string revisions() const = 0;

  // The remaining members are for a window that keeps its elements in place of an accumulator, after revision
  // 0.

  /// Encodes an element again for this revision, with only what a window needs that `began` then.
  virtual void revise_element(Revision from, Revision began, Decoder& element, Encoder& revised) const = 0;

  /// Tells an accumulator that has just been created in which revision it began.
  virtual void set_beginning(void* accumulator, Revision began) const = 0;
  virtual void note_loaded(Revision began) const = 0;
};

}  // namespace tidemark::detail
