#pragma once

#include <span>
#include <vector>

#include "grouping/pane_emitter.hpp"
#include "grouping/trigger_runner.hpp"

namespace tidemark::detail {

/// An element in one of its windows, and the live window that this turns out to be part of.
struct WindowAssignment {
  StoredKey* key;
  Window window;
  const Route* route;
  WindowState* state = nullptr;
};

/// Merges the windows of a bundle's elements with each other and with the live ones, in one pass.
class SessionMerger {
 public:
  SessionMerger(KeyWindows& windows, TriggerRunner& trigger, PaneEmitter& panes)
      : windows_(windows), trigger_(trigger), panes_(panes) {}

  /// Gives each assignment its `state`. An element counts once in a session, however many of its windows went
  /// into that, so its other assignments are left without.
  void merge(std::span<WindowAssignment> assignments);

 private:
  using Assignments = std::span<WindowAssignment*>;

  /// Makes a session of the first assignment and all that it meets. Returns how many assignments that took.
  std::size_t merge_first(Assignments by_start);
  WindowState& merge_sources(StoredKey& key, const Window& span);

  KeyWindows& windows_;
  TriggerRunner& trigger_;
  PaneEmitter& panes_;
  std::vector<WindowAssignment*> by_start_;
  std::vector<WindowState*> sources_;
};

}  // namespace tidemark::detail
