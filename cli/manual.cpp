#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <ranges>
#include <string>
#include <utility>

#include "common/verb.hpp"
#include "tidemark/driver/log.hpp"

namespace tidemark::cli {
namespace {

constexpr std::string_view opening = R"(.TH TIDEMARK 1 "" "tidemark )" TIDEMARK_VERSION R"(" "User Commands"
.nh
.ad l
.SH NAME
tidemark \- a streaming event-time engine
.SH SYNOPSIS
\fBtidemark\fR \fICOMMAND\fR [\fIFLAG\fR]...
.br
\fBtidemark\fR [\fICOMMAND\fR] \fB\-\-help\fR
.br
\fBtidemark \-\-version\fR
.SH DESCRIPTION
Tidemark consumes Kafka topics and replays event files through watermarks, windows, allowed lateness and triggers.
Results go to standard output, and progress, warnings and the closing summary to standard error.
)";

constexpr std::string_view closing = R"(.SH EXIT STATUS
.TP
0
Done.
.TP
1
The run failed.
.TP
2
The flags or the job are wrong.
.SH SEE ALSO
Expressions, triggers, job files and guarantees are in the pages under
\fIshare/doc/tidemark/docs\fR, beginning with \fIcli.md\fR.
)";

/// One line of roff that shows `text` as it is, so that it can be pasted into a shell. What is in backticks
/// is bold.
std::string roff(std::string_view text) {
  std::string line = "\\&";
  bool bold = false;
  for (const char c : text) {
    switch (c) {
      case '`': line += std::exchange(bold, !bold) ? "\\fR" : "\\fB"; break;
      case '\\': line += "\\e"; break;
      case '-': line += "\\-"; break;
      case '\'': line += "\\(aq"; break;
      default: line += c;
    }
  }
  return line + '\n';
}

std::string entry(const std::string& term, std::string_view text) {
  return ".TP\n" + roff(term) + roff(text);
}

std::string entry(const jobs::Option& flag) {
  return entry(fmt::format("`--{}` {}", flag.name, flag.value),
               fmt::format("{}{}", flag.help, flag.repeatable ? " Repeatable." : ""));
}

/// The verb under which each entry was first written.
using Written = std::map<std::string, std::string_view>;

std::string subsection(const OptionGroup& group, std::string_view verb, Written& written) {
  std::string text = fmt::format(".SS {}\n", group.title);
  std::map<std::string_view, std::vector<std::string>> shared;
  for (const jobs::Option& flag : group.options) {
    if (const auto [first, is_new] = written.try_emplace(entry(flag), verb); is_new) {
      text += first->first;
    } else {
      shared[first->second].push_back(fmt::format("`--{}`", flag.name));
    }
  }
  for (const auto& [owner, flags] : shared) {
    if (text.ends_with(".\n")) text += ".PP\n";
    text += roff(fmt::format("As for `{}`: {}.", owner, fmt::join(flags, ", ")));
  }
  return text;
}

std::string section(const Verb& verb, Written& written) {
  std::string text = fmt::format(".SH tidemark {}\n{}", verb.name, roff(verb.summary));
  if (verb.operand) text += entry(std::string(verb.operand->value), verb.operand->help);
  if (!verb.examples.empty()) {
    text += ".PP\n.nf\n";
    for (const auto& line : std::views::split(verb.examples, '\n')) text += roff({line.begin(), line.end()});
    text += ".fi\n";
  }
  for (const OptionGroup& group : verb.groups) text += subsection(group, verb.name, written);
  return text;
}

std::string manual_page(const std::vector<Verb>& verbs) {
  std::string page = std::string(opening) + ".SH COMMANDS\n";
  for (const Verb& verb : verbs) page += entry(fmt::format("`{}`", verb.name), verb.summary);
  Written written;
  for (const Verb& verb : verbs) page += section(verb, written);
  return page + std::string(closing);
}

}  // namespace

Verb manual_verb(const std::vector<Verb>& verbs) {
  return {.name = "manual",
          .summary = "Print the manual page, for man",
          .examples = "Example:\n  tidemark manual | man -l -",
          .run = [&verbs] {
            driver::print(manual_page(verbs));
            return ExitStatus::done;
          }};
}

}  // namespace tidemark::cli
