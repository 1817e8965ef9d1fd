#include <map>
#include <mutex>

#include "storage/store.hpp"
#include "tidemark/testing/state.hpp"

namespace tidemark {
namespace detail {
namespace {

class MemoryStore final : public Store {
 public:
  [[nodiscard]] std::string name() const override { return "the state in memory"; }

  [[nodiscard]] std::optional<std::string> get(std::string_view key) const override {
    const std::scoped_lock lock{mutex_};
    const auto found = entries_.find(key);
    return found == entries_.end() ? std::nullopt : std::optional{found->second};
  }

  void scan(std::string_view from, std::string_view to, const Visit& visit) const override {
    const std::scoped_lock lock{mutex_};
    auto entry = entries_.lower_bound(from);
    while (entry != entries_.end() && entry->first < to && visit(entry->first, entry->second)) ++entry;
  }

  void write(const WriteBatch& changes) override {
    const std::scoped_lock lock{mutex_};
    for (const auto& [kind, key, value] : changes.list) {
      switch (kind) {
        case WriteBatch::Kind::put: entries_[key] = value; break;
        case WriteBatch::Kind::erase: entries_.erase(key); break;
        case WriteBatch::Kind::erase_range:
          entries_.erase(entries_.lower_bound(key), entries_.lower_bound(value));
          break;
      }
    }
  }

 private:
  mutable std::recursive_mutex mutex_;
  std::map<std::string, std::string, std::less<>> entries_;
};

}  // namespace
}  // namespace detail

StateOptions testing::state_in_memory() {
  return {.checkpoint_every = {}, .store = std::make_shared<detail::MemoryStore>()};
}

}  // namespace tidemark
