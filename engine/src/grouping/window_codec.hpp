#pragma once

#include <vector>

#include "grouping/pane_emitter.hpp"
#include "grouping/trigger_runner.hpp"

namespace tidemark::detail {

/// The stored form of a key's windows: each after a byte of flags, and then a zero. After revision 0
/// they follow a flag of its own and the revision's number.
class WindowCodec {
 public:
  WindowCodec(KeyWindows& windows, TriggerRunner& trigger, PaneEmitter& panes)
      : windows_(windows), trigger_(trigger), panes_(panes) {}

  void save_all(StoredKey& key, Encoder& out);

  /// Loads all a key's windows, and returns the revision that saved them.
  Revision load_all(StoredKey& key, Decoder& in);

  /// Prepares to `save` some of this key's windows.
  void set_current_key(StoredKey& key) { trigger_.list_deadlines(key, deadlines_); }
  void save(WindowState& state, Encoder& out);
  WindowState& load(StoredKey& key, Decoder& in, Revision from);

 private:
  KeyWindows& windows_;
  TriggerRunner& trigger_;
  PaneEmitter& panes_;
  std::vector<TriggerRunner::Deadline> deadlines_;
  std::vector<Timestamp> own_deadlines_;
};

}  // namespace tidemark::detail
