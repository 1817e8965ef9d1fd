#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>

#include "read/formats.hpp"
#include "text.hpp"
#include "tidemark/io/names.hpp"

namespace tidemark::io::detail {
namespace {

/// A field of a text record. Group 0 stands for the whole line.
struct Group {
  std::string name;
  std::size_t number;
};

class TextLayout final : public Layout {
 public:
  TextLayout(const std::string& pattern, const Projection& projection) : projection_(projection) {
    if (!pattern.empty()) compile(pattern);
    if (std::ranges::find(groups_, "line", &Group::name) == groups_.end()) {
      groups_.insert(groups_.begin(), {"line", 0});
    }
    for (const auto& wanted : projection.named) picked_.push_back(number_of(wanted.name));
    // RE2 is fastest when it need not say where groups are.
    for (const std::size_t number : picked_) last_group_ = std::max(last_group_, number);
    if (projection.whole_record) last_group_ = groups_.back().number;
  }

  Extent find(std::string_view text, bool ended) const override { return find_line(text, ended); }

  Cut cut(std::string_view text, std::size_t max_records, bool ended) const override {
    return cut_lines(text, max_records, ended);
  }

  std::unique_ptr<RecordDecoder> decoder() const override { return std::make_unique<LineDecoder>(*this); }

 private:
  class LineDecoder final : public RecordDecoder {
   public:
    explicit LineDecoder(const TextLayout& layout) : layout_(layout), matches_(layout.last_group_ + 1) {}

    void decode(std::string_view line, Row& row) override {
      require_utf8(line);
      const int count = layout_.last_group_ == 0 ? 0 : static_cast<int>(matches_.size());
      const re2::StringPiece text(line.data(), line.size());
      if (layout_.pattern_ &&
          !layout_.pattern_->Match(text, 0, line.size(), RE2::UNANCHORED, matches_.data(), count)) {
        throw BadInput(
            fmt::format("{} does not match the pattern; correct it or change --pattern", in_quotes(line)));
      }
      matches_.front() = text;

      const Projection& projection = layout_.projection_;
      for (std::size_t i = 0; i < projection.named.size(); ++i) {
        row[projection.named[i].slot] = group(layout_.picked_[i]);
      }
      if (projection.whole_record) {
        std::vector<Member> members;
        members.reserve(layout_.groups_.size());
        for (const auto& [name, number] : layout_.groups_) members.push_back({name, group(number)});
        row[*projection.whole_record] = Value::object(std::move(members));
      }
    }

   private:
    /// Null if the group took no part in the match.
    Value group(std::size_t number) const {
      const re2::StringPiece match = matches_[number];
      return match.data() ? Value::cell({match.data(), match.size()}) : Value{};
    }

    const TextLayout& layout_;
    std::vector<re2::StringPiece> matches_;
  };

  void compile(const std::string& pattern) {
    pattern_ = std::make_unique<RE2>(pattern, RE2::Quiet);
    if (!pattern_->ok()) {
      throw InvalidPipeline(
          fmt::format("the pattern is wrong ({}); use RE2's syntax, with groups like (?P<name>…)",
                      abridged(pattern_->error())));
    }
    for (const auto& [number, name] : pattern_->CapturingGroupNames()) {
      groups_.push_back({name, static_cast<std::size_t>(number)});
    }
  }

  std::size_t number_of(const std::string& name) const {
    const auto group = std::ranges::find(groups_, name, &Group::name);
    if (group != groups_.end()) return group->number;
    std::vector<std::string> names(groups_.size());
    std::ranges::transform(groups_, names.begin(), &Group::name);
    throw InvalidPipeline(
        fmt::format("a text record has no field {}, only \"line\" and the groups of --pattern; {}",
                    in_quotes(name), suggest_name(name, names)));
  }

  const Projection& projection_;
  std::unique_ptr<RE2> pattern_;
  std::vector<Group> groups_;        // By rising number.
  std::vector<std::size_t> picked_;  // For each named field, its group.
  std::size_t last_group_ = 0;
};

}  // namespace

std::shared_ptr<const Layout> text_layout(const std::string& pattern, const Projection& projection) {
  return std::make_shared<TextLayout>(pattern, projection);
}

}  // namespace tidemark::io::detail
