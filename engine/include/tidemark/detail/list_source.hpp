#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "tidemark/source.hpp"

namespace tidemark::detail {

/// The items of a split that is held in memory.
template <class T>
struct List {
  std::string name;
  std::size_t size = 0;
  std::function<void(std::size_t, Records<T>&)> add;
  std::function<bool(std::size_t)> joins_previous = [](std::size_t) { return false; };
};

template <class T>
class ListChunk final : public Chunk<T> {
 public:
  ListChunk(const List<T>& list, std::size_t first, std::size_t end)
      : list_(list), first_(first), end_(end) {}

  void decode(Records<T>& records) override {
    for (std::size_t i = first_; i < end_; ++i) {
      list_.add(i, records);
      if (list_.joins_previous(i)) records.bundle_with_previous();
    }
  }

  [[nodiscard]] Place place(std::size_t item) const override { return {list_.name, "item", number(item)}; }
  [[nodiscard]] Position position_after(std::size_t item) const override { return {.offset = number(item)}; }

 private:
  [[nodiscard]] std::int64_t number(std::size_t item) const {
    return static_cast<std::int64_t>(first_ + item + 1);
  }

  const List<T>& list_;
  std::size_t first_;
  std::size_t end_;
};

template <class T>
class ListSplit final : public Split<T> {
 public:
  explicit ListSplit(const List<T>& list) : list_(list) {}

  Polled<T> poll(const PollRequest& request) override {
    if (next_ == list_.size) return {.ended = true};
    std::size_t end = std::min(list_.size, next_ + request.max_records);
    while (end < list_.size && list_.joins_previous(end)) ++end;
    return {std::make_unique<ListChunk<T>>(list_, std::exchange(next_, end), end)};
  }

  [[nodiscard]] std::string name() const override { return list_.name; }

  bool seek(Position position) override {
    next_ = static_cast<std::size_t>(position.offset);
    return true;
  }

 private:
  const List<T>& list_;
  std::size_t next_ = 0;
};

template <class T>
class ListSource final : public Source<T> {
 public:
  ListSource(std::vector<List<T>> lists, SourceTraits traits) : lists_(std::move(lists)), traits_(traits) {}

  [[nodiscard]] SourceTraits traits() const override { return traits_; }

  std::vector<std::unique_ptr<Split<T>>> open(const Notify& /*notify*/) override {
    std::vector<std::unique_ptr<Split<T>>> splits;
    splits.reserve(lists_.size());
    for (const List<T>& list : lists_) splits.push_back(std::make_unique<ListSplit<T>>(list));
    return splits;
  }

 private:
  std::vector<List<T>> lists_;
  SourceTraits traits_;
};

}  // namespace tidemark::detail
