#include "tidemark/jobs/diagnostics.hpp"

#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>
#include <map>
#include <utility>

#include "errors/refuse.hpp"

namespace tidemark::jobs {
namespace {

/// `key` without its last name or index.
std::string_view parent_of(std::string_view key) {
  const std::size_t last = key.find_last_of(".[");
  return key.substr(0, last == std::string_view::npos ? 0 : last);
}

std::string as_argument(std::string option) {
  std::ranges::replace(option, '-', '_');
  return option;
}

/// Words a mistake in a job that a program built, which has no line to point at. The last name of its key is
/// spelled as an argument, unless it names a part.
std::string among_arguments(const Mistake& mistake) {
  const std::string& key = mistake.key;
  const bool is_option = std::ranges::count(key, '.') > (key.starts_with("run") ? 0 : 1);
  const std::size_t last = is_option ? key.rfind('.') : key.size();
  return fmt::format("{}{}{}{}", key.substr(0, last), as_argument(key.substr(last)), key.empty() ? "" : ": ",
                     mistake.message);
}

std::string located(const Mistake& mistake, const JobFile& file) {
  const std::string& path = file.path;
  const auto& [line, column] = mistake.mark;
  if (file.has_arguments && (line == 0 || path.empty())) return among_arguments(mistake);
  return fmt::format("{}: {}{}{}", line == 0 ? "--set" : fmt::format("{}:{}:{}", path, line, column),
                     mistake.key, mistake.key.empty() ? "" : ": ", mistake.message);
}

}  // namespace

std::string in_terms_of(const std::optional<JobFile>& file, std::string message) {
  static const RE2 flag("(^|[ (])--([a-z]+(?:-[a-z]+)*)");
  std::string before;
  std::string name;
  while (file && RE2::PartialMatch(message, flag, &before, &name))
    RE2::Replace(&message, flag,
                 fmt::format("{}`{}`", before, file->has_arguments ? as_argument(name) : name));
  return message;
}

Mistakes::Mistakes(const JobSpec& job) : file_(job.file), notify_([](std::string_view) {}) {
  if (file_) found_ = file_->mistakes;
  if (const Notify& hear = job.run.engine.on_notice) notify_ = hear;
}

void Mistakes::raise() const {
  if (found_.empty() || !file_) return;
  std::multimap<std::pair<int, int>, std::string> in_order;
  for (const Mistake& mistake : found_)
    in_order.emplace(std::pair{mistake.mark.line, mistake.mark.column}, located(mistake, *file_));
  std::vector<std::string> lines;
  lines.reserve(in_order.size());
  for (auto& [mark, line] : in_order) lines.push_back(std::move(line));
  throw InvalidJob(std::move(lines));
}

Diagnostics Diagnostics::at(std::string_view option) const {
  Diagnostics inner(*mistakes_, fmt::format("{}.{}", key_, option));
  inner.option_ = option;
  return inner;
}

Diagnostics Diagnostics::at(std::string_view option, std::size_t index) const {
  Diagnostics inner = at(option);
  inner.key_ += fmt::format("[{}]", index);
  return inner;
}

void Diagnostics::add(const std::string& message) const {
  if (!mistakes_->file_) throw InvalidJob({message});
  std::vector<Mistake>& found = mistakes_->found_;
  if (Mistake next = mistake(message); std::ranges::count(found, next) == 0) found.push_back(std::move(next));
}

void Diagnostics::require(bool holds, std::string_view message) const {
  if (!holds) add(std::string(message));
}

void Diagnostics::warn(Notice notice) const {
  const auto& file = mistakes_->file_;
  if (!file) return mistakes_->notify_(notice);
  mistakes_->notify_(located(mistake(std::string(notice)), *file));
}

bool Diagnostics::attempt(const std::function<void()>& action) const {
  try {
    action();
    return true;
  } catch (const InvalidJob&) {
    throw;
  } catch (const WrongOption& error) {
    at(error.option).refused(error.what());
  } catch (const InvalidPipeline& error) {
    refused(error.what());
  }
  return false;
}

bool Diagnostics::is_clear() const { return !covers_any(mistakes_->found_); }

bool Diagnostics::was_read() const { return !mistakes_->file_ || !covers_any(mistakes_->file_->mistakes); }

std::string Diagnostics::name() const { return mistakes_->file_ ? without_indexes(key_) : "--" + option_; }

Mistake Diagnostics::mistake(const std::string& message) const {
  Mistake mistake{{1, 1}, without_indexes(key_), in_terms_of(mistakes_->file_, message)};
  const auto& file = mistakes_->file_;
  for (std::string_view key = key_; file && !key.empty(); key = parent_of(key)) {
    if (const auto found = file->marks.find(key); found != file->marks.end()) {
      mistake.mark = found->second;
      break;
    }
  }
  return mistake;
}

bool Diagnostics::covers_any(const std::vector<Mistake>& mistakes) const {
  const std::string own = without_indexes(key_);
  return std::ranges::any_of(mistakes, [&](const Mistake& mistake) {
    return mistake.key == own || mistake.key.starts_with(own + '.');
  });
}

void Diagnostics::refused(std::string_view message) const {
  add(mistakes_->file_ || option_.empty() ? std::string(message) : fmt::format("--{}: {}", option_, message));
}

std::string without_indexes(std::string key) {
  static const RE2 index(R"(\[\d+\])");
  RE2::GlobalReplace(&key, index, "");
  return key;
}

Diagnostics diagnostics_for(const SourceSpec& source, Mistakes& mistakes) {
  return {mistakes, "sources." + source.name};
}
Diagnostics diagnostics_for(const StepSpec& step, Mistakes& mistakes) {
  return {mistakes, "steps." + step.name};
}
Diagnostics diagnostics_for(const SinkSpec& sink, Mistakes& mistakes) {
  return {mistakes, "sinks." + sink.name};
}

}  // namespace tidemark::jobs
