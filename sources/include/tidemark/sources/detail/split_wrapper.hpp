#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "tidemark/source.hpp"

namespace tidemark::sources::detail {

/// A split that is another one in all but what its polls give.
template <class Base, class Inner>
class SplitWrapper : public Base {
 public:
  explicit SplitWrapper(std::unique_ptr<Inner> split) : split_(std::move(split)) {}

  std::string name() const override { return split_->name(); }
  bool has_writer() const override { return split_->has_writer(); }
  bool has_grown() const override { return split_->has_grown(); }
  bool seek(Position position) override { return split_->seek(position); }
  void resume(Position position, std::string_view bookmark) override { split_->resume(position, bookmark); }

 protected:
  std::unique_ptr<Inner> split_;
};

}  // namespace tidemark::sources::detail
