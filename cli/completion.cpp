#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <memory>
#include <ranges>
#include <string>

#include "common/verb.hpp"
#include "tidemark/driver/log.hpp"
#include "tidemark/jobs/parse.hpp"

namespace tidemark::cli {
namespace {

using namespace std::string_view_literals;

// An option's placeholder says what to offer as its value.
constexpr std::array path_placeholders{"DIR"sv, "FILE"sv, "JOB.yaml"sv, "PATH"sv, "URI"sv};
constexpr std::array choice_placeholders{"ACTION"sv, "FORMAT"sv,   "GUARANTEE"sv, "LANGUAGE"sv,
                                         "MODE"sv,   "POSITION"sv, "RUNNER"sv,    "SHELL"sv,
                                         "WHEN"sv,   "WHICH"sv,    "WINDOW"sv};

bool takes_path(const jobs::Option& option) {
  return std::ranges::count(path_placeholders, option.value) > 0;
}

/// The words that its help has in backticks, with spaces between. A shell expands none of them.
std::string choices_of(const jobs::Option& option) {
  if (std::ranges::count(choice_placeholders, option.value) == 0) return "";
  std::vector<std::string_view> words;
  bool is_quoted = true;
  for (const auto& part : std::views::split(option.help, '`')) {
    is_quoted = !is_quoted;
    const std::string_view word(part.begin(), part.end());
    const bool is_plain =
        word.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-:/") == std::string_view::npos;
    if (is_quoted && is_plain && !word.starts_with('-') && std::ranges::count(words, word) == 0)
      words.push_back(word);
  }
  return fmt::format("{}", fmt::join(words, " "));
}

std::vector<jobs::Option> flags_of(const Verb& verb) {
  std::vector<jobs::Option> flags;
  for (const OptionGroup& group : verb.groups)
    flags.insert(flags.end(), group.options.begin(), group.options.end());
  flags.push_back({.name = "help", .help = "Lists the flags."});
  return flags;
}

/// The text as it is written between single quotes, with a backslash before each of `special`.
std::string escaped(std::string_view text, std::string_view special) {
  std::string result;
  for (const char c : text) {
    if (special.find(c) != std::string_view::npos) result += '\\';
    result += c == '\'' ? R"('\'')"sv : std::string_view(&c, 1);
  }
  return result;
}

/// The first sentence of `help`, `escaped` and without backticks.
std::string hint(std::string_view help, std::string_view special) {
  std::string sentence(help.substr(0, help.find(". ")));
  if (sentence.ends_with('.')) sentence.pop_back();
  std::erase(sentence, '`');
  return escaped(sentence, special);
}

std::string bash_offer(const jobs::Option& option) {
  return takes_path(option) ? "compopt -o default" : fmt::format("words='{}'", choices_of(option));
}

std::string bash_script(const std::vector<Verb>& verbs) {
  std::string names;
  std::string cases;
  for (const Verb& verb : verbs) {
    names += fmt::format("{} ", verb.name);
    std::string flags;
    for (const jobs::Option& flag : flags_of(verb)) {
      flags += fmt::format(" --{}", flag.name);
      if (!flag.value.empty())
        cases += fmt::format("    '{} --{} '*) {} ;;\n", verb.name, flag.name, bash_offer(flag));
    }
    cases += fmt::format("    '{} '*' -'*) words='{}' ;;\n", verb.name, flags.substr(1));
    if (const auto& operand = verb.operand)
      cases += fmt::format("    '{} '*) {} ;;\n", verb.name, bash_offer(*operand));
  }
  return fmt::format(R"(# shellcheck shell=bash
_tidemark() {{
  local verb='' word=$2 before=$3 words=''
  # Bash cuts --flag=value into three words.
  if [[ $before == = ]]; then before=${{COMP_WORDS[COMP_CWORD - 2]}}; fi
  ((COMP_CWORD == 1)) || verb=${{COMP_WORDS[1]}}
  case "$verb $before $word" in
    ' '*) words='{}--help --version' ;;
{}  esac
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word")
}}
complete -F _tidemark tidemark
)",
                     names, cases);
}

std::string zsh_offer(const jobs::Option& option) {
  if (takes_path(option)) return fmt::format(":{}:_files", option.value);
  const std::string choices = escaped(choices_of(option), ":");
  return fmt::format(":{}:{}", option.value, choices.empty() ? " " : '(' + choices + ')');
}

std::string zsh_script(const std::vector<Verb>& verbs) {
  std::string names;
  std::string cases;
  for (const Verb& verb : verbs) {
    names += fmt::format("    '{}:{}'\n", verb.name, hint(verb.summary, ""));
    cases += fmt::format("  {}) specs=(\n", verb.name);
    for (const jobs::Option& flag : flags_of(verb)) {
      const bool has_value = !flag.value.empty();
      cases +=
          fmt::format("    '{}--{}{}[{}]{}'\n", flag.repeatable ? "*" : "", flag.name, has_value ? "=" : "",
                      hint(flag.help, R"(\[]:)"), has_value ? zsh_offer(flag) : "");
    }
    if (const auto& operand = verb.operand)
      cases += fmt::format("    '{}{}'\n", operand->repeatable ? "*" : "1", zsh_offer(*operand));
    cases += "  ) ;;\n";
  }
  return fmt::format(R"(#compdef tidemark
local -a specs
if ((CURRENT == 2)); then
  specs=(
{}  )
  _describe command specs
  return
fi
shift words
((CURRENT--))
case $words[1] in
{}esac
_arguments $specs
)",
                     names, cases);
}

std::string fish_offer(const jobs::Option& option) {
  return takes_path(option) ? "--force-files" : fmt::format("--no-files -a '{}'", choices_of(option));
}

std::string fish_script(const std::vector<Verb>& verbs) {
  std::string script = "complete -c tidemark --no-files\n";
  for (const Verb& verb : verbs) {
    script += fmt::format("complete -c tidemark -n __fish_use_subcommand -a {} -d '{}'\n", verb.name,
                          hint(verb.summary, "\\"));
    const std::string complete =
        fmt::format("complete -c tidemark -n '__fish_seen_subcommand_from {}'", verb.name);
    for (const jobs::Option& flag : flags_of(verb)) {
      script += fmt::format("{} -l {} -d '{}'{}\n", complete, flag.name, hint(flag.help, "\\"),
                            flag.value.empty() ? "" : " -r " + fish_offer(flag));
    }
    if (const auto& operand = verb.operand) script += fmt::format("{} {}\n", complete, fish_offer(*operand));
  }
  return script;
}

using ScriptWriter = std::string (*)(const std::vector<Verb>&);

ScriptWriter parse_shell(std::string_view text) {
  return jobs::parse_choice<ScriptWriter>(
      text, {{"bash", bash_script}, {"zsh", zsh_script}, {"fish", fish_script}});
}

}  // namespace

Verb completion_verb(const std::vector<Verb>& verbs) {
  const auto script = std::make_shared<ScriptWriter>();
  return {.name = "completion",
          .summary = "Print a script with which a shell completes commands, flags and their values",
          .examples = "Example:\n  source <(tidemark completion bash)",
          .operand =
              jobs::Option{"SHELL", "SHELL", "`bash`, `zsh` or `fish`.", jobs::store(*script, parse_shell)},
          .run = [&verbs, script] {
            driver::print((*script)(verbs));
            return ExitStatus::done;
          }};
}

}  // namespace tidemark::cli
