#pragma once

#include <cstddef>
#include <set>
#include <string>
#include <string_view>

#include "storage/scratch_space.hpp"
#include "tidemark/time.hpp"

namespace tidemark::detail {

/// Spilled keys in the order of a timer. The first few are in memory, and all others in the scratch store.
class WakeQueue {
 public:
  explicit WakeQueue(ScratchSpace space) : space_(std::move(space)), boundary_(space_.prefix()) {}

  /// The maximum time stands for no timer. Write the changes, and then `settle`, before asking for the first.
  void add(Timestamp time, std::string_view identity, Changes& changes);
  void remove(Timestamp time, std::string_view identity, Changes& changes);
  void settle();

  [[nodiscard]] Timestamp first() const { return first_; }
  [[nodiscard]] std::string_view first_identity() const;

 private:
  [[nodiscard]] std::string entry(Timestamp time, std::string_view identity) const;

  ScratchSpace space_;
  std::set<std::string> front_;  ///< The entries before `boundary_`.
  std::string boundary_;
  std::size_t stored_ = 0;
  Timestamp first_ = Timestamp::max();
};

}  // namespace tidemark::detail
