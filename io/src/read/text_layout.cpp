#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>
#include <span>
#include <utility>

#include "read/formats.hpp"
#include "read/lines.hpp"
#include "text/text.hpp"
#include "tidemark/io/detail/advice.hpp"
#include "tidemark/io/detail/names.hpp"

namespace tidemark::io::detail {

/// The fields of a line: itself, and the named groups of a pattern. Safe to share between threads.
class TextFields {
 public:
  using Matches = std::vector<re2::StringPiece>;

  TextFields(const std::string& pattern, const WantedFields& wanted_fields) : wanted_fields_(wanted_fields) {
    if (!pattern.empty()) compile(pattern);
    if (std::ranges::find(groups_, "line", &Group::name) == groups_.end())
      groups_.insert(groups_.begin(), {"line", 0});
    for (const auto& wanted : wanted_fields.named) picked_.push_back(number_of(wanted.name));
    for (const std::size_t number : picked_) last_group_ = std::max(last_group_, number);
    if (wanted_fields.whole_record) last_group_ = groups_.back().number;
  }

  /// A blank line is a record only where it is a good one.
  [[nodiscard]] bool passes_over(std::string_view line) const {
    return pattern_ && trim_front(line).empty() && !RE2::PartialMatch({line.data(), line.size()}, *pattern_);
  }

  /// Whether a line of UTF-8 has the pattern, and if so its groups.
  [[nodiscard]] bool match(std::string_view line, Matches& matches) const {
    matches.resize(last_group_ + 1);
    // RE2 is fastest when it need not say where anything is.
    const int count = last_group_ == 0 ? 0 : static_cast<int>(matches.size());
    const re2::StringPiece text(line.data(), line.size());
    if (pattern_ && !pattern_->Match(text, 0, line.size(), RE2::UNANCHORED, matches.data(), count))
      return false;
    matches.front() = text;
    return true;
  }

  /// For each named field, its group.
  [[nodiscard]] std::span<const std::size_t> picked() const { return picked_; }

  /// `matches` is scratch space.
  void decode(std::string_view line, Row& row, Matches& matches) const {
    require_utf8(line);
    if (!match(line, matches)) {
      throw BadInput(
          advice("{} does not match the pattern; correct it or change --pattern", in_quotes(line)));
    }
    for (std::size_t i = 0; i < picked_.size(); ++i)
      row[wanted_fields_.named[i].slot] = cell_of(matches[picked_[i]]);
    if (wanted_fields_.whole_record) {
      std::vector<Member> members;
      members.reserve(groups_.size());
      for (const auto& [name, number] : groups_) members.push_back({name, cell_of(matches[number])});
      row[*wanted_fields_.whole_record] = Value::object(std::move(members));
    }
  }

 private:
  /// Group 0 stands for the whole line.
  struct Group {
    std::string name;
    std::size_t number;
  };

  /// Null for a group that took no part in the match.
  static Value cell_of(re2::StringPiece match) {
    return match.data() ? Value::cell({match.data(), match.size()}) : Value{};
  }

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

  [[nodiscard]] std::size_t number_of(const std::string& name) const {
    const auto group = std::ranges::find(groups_, name, &Group::name);
    if (group != groups_.end()) return group->number;
    std::vector<std::string> names(groups_.size());
    std::ranges::transform(groups_, names.begin(), &Group::name);
    throw InvalidPipeline(
        advice("a text record has no field {}, only \"line\" and the groups of --pattern; {}",
               in_quotes(name), suggest_name(name, names)));
  }

  const WantedFields& wanted_fields_;
  std::unique_ptr<RE2> pattern_;
  std::vector<Group> groups_;  // By rising number.
  std::vector<std::size_t> picked_;
  std::size_t last_group_ = 0;
};

namespace {

class TextDecoder final : public RecordDecoder {
 public:
  explicit TextDecoder(std::shared_ptr<const TextFields> fields) : fields_(std::move(fields)) {}

  void decode(std::string_view line, Row& row) override { fields_->decode(line, row, matches_); }

 private:
  void scan(const char* text, std::span<const Located> records, std::span<bool> taken) override {
    columns_.resize(fields_->picked().size());
    for (auto& cells : columns_) cells.resize(std::max(cells.size(), records.size()));
    const bool is_all_utf8 = is_padded_utf8(span_of(text, records));
    for (std::size_t row = 0; row < records.size(); ++row) {
      const std::string_view line = records[row].in(text);
      taken[row] = (is_all_utf8 || is_padded_utf8(line)) && fields_->match(line, matches_);
      for (auto cells = columns_.begin(); const std::size_t group : fields_->picked())
        (*cells++)[row] = taken[row] ? std::string_view(matches_[group].data(), matches_[group].size()) : "";
    }
  }

  void push_scanned(std::size_t field, std::size_t first, std::size_t count, Vector& values) override {
    values.push_padded_texts_or_nulls(Value::Kind::cell, std::span(columns_[field]).subspan(first, count));
  }

  std::shared_ptr<const TextFields> fields_;
  std::vector<std::vector<std::string_view>> columns_;
  TextFields::Matches matches_;
};

class TextLayout final : public RecordLayout {
 public:
  TextLayout(std::shared_ptr<const TextFields> fields, char newline)
      : fields_(std::move(fields)), newline_(newline) {}

  Cut cut(std::string_view text, std::size_t max_records, bool ended,
          std::vector<Located>& records) const override {
    return cut_lines(text, max_records, ended, newline_, records,
                     [this](std::string_view line) { return fields_->passes_over(line); });
  }

  std::unique_ptr<RecordDecoder> decoder() const override { return text_decoder(fields_); }

 private:
  std::shared_ptr<const TextFields> fields_;
  char newline_;
};

}  // namespace

std::shared_ptr<const TextFields> text_fields(const std::string& pattern, const WantedFields& wanted_fields) {
  return std::make_shared<TextFields>(pattern, wanted_fields);
}

std::optional<Opening> open_text(std::string_view head, bool ended,
                                 std::shared_ptr<const TextFields> fields) {
  const auto newline = newline_of(head, ended);
  if (!newline) return std::nullopt;
  return Opening{.layout = std::make_shared<TextLayout>(std::move(fields), *newline)};
}

std::unique_ptr<RecordDecoder> text_decoder(std::shared_ptr<const TextFields> fields) {
  return std::make_unique<TextDecoder>(std::move(fields));
}

}  // namespace tidemark::io::detail
