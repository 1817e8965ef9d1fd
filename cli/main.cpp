#include <CLI/CLI.hpp>

#include <algorithm>
#include <csignal>
#include <exception>
#include <span>
#include <sstream>
#include <string>
#include <vector>

#include "common/verb.hpp"
#include "tidemark/driver/interruption.hpp"
#include "tidemark/driver/log.hpp"
#include "tidemark/error.hpp"
#include "tidemark/io/detail/advice.hpp"
#include "tidemark/io/detail/names.hpp"
#include "tidemark/jobs/mistake.hpp"

namespace tidemark::cli {
namespace {

constexpr std::size_t help_indent = 30;
constexpr std::size_t help_width = 110;

std::string wrapped(std::string_view help) {
  std::string lines;
  std::size_t column = help_indent;
  std::istringstream words{std::string(help)};
  for (std::string word; words >> word; column += word.size() + 1) {
    if (column + word.size() > help_width) {
      lines += '\n';
      column = help_indent;
    } else if (!lines.empty()) {
      lines += ' ';
    }
    lines += word;
  }
  return lines;
}

CLI::Option* declare(CLI::App& command, const jobs::Option& option, const std::string& name) {
  const auto set_all = [&command, &option, name](const std::vector<std::string>& values) {
    try {
      if (values.size() > 1 && !option.repeatable) throw InvalidPipeline("give it only once");
      for (const std::string& value : values) {
        const bool is_flag = value.starts_with("--") && command.get_option_no_throw(value) != nullptr;
        if (is_flag) throw InvalidPipeline("it needs a value before " + value);
        option.set(value);
      }
    } catch (const InvalidPipeline& error) {
      throw InvalidPipeline(name + ": " + error.what());
    }
    return true;
  };
  const std::string help = wrapped(std::string(option.help) + (option.repeatable ? " Repeatable." : ""));
  if (option.value.empty()) {
    return command.add_flag_callback(name, [set_all] { set_all({"true"}); }, help);
  }
  return command.add_option(name, set_all, help)
      ->option_text(std::string(option.value))
      ->type_name(std::string(option.value))
      ->take_all();
}

void declare(CLI::App& program, const Verb& verb) {
  CLI::App& command = *program.add_subcommand(std::string(verb.name), std::string(verb.summary));
  command.group("Commands")->footer(std::string(verb.examples));
  if (const auto& operand = verb.operand) {
    CLI::Option* option = declare(command, *operand, std::string(operand->name));
    if (verb.is_operand) {
      command.validate_positionals();
      option->check([&verb](const std::string& text) { return verb.is_operand(text) ? "" : "no operand"; });
    } else {
      option->required()->expected(1, -1)->allow_extra_args();
    }
  }
  for (const auto& [title, options] : verb.groups) {
    for (const auto& option : options) {
      declare(command, option, "--" + std::string(option.name))->group(std::string(title));
    }
  }
  // A verb that keeps a log has even the mistakes in its other flags there.
  if (CLI::Option* format = command.get_option_no_throw("--log-format")) {
    command.preparse_callback([](std::size_t /*arguments*/) { driver::begin_log(); });
    format->trigger_on_parse();
  }
}

bool was_given_a_secret(const CLI::App& command, const Verb& verb) {
  return std::ranges::any_of(verb.groups, [&](const OptionGroup& group) {
    return std::ranges::any_of(group.options, [&](const jobs::Option& option) {
      return option.secret && command.count("--" + std::string(option.name)) > 0;
    });
  });
}

/// Refuses an argument that `command`, the program or one of its verbs, had no use for.
void refuse_leftover(const CLI::App& command, const std::vector<Verb>& verbs, bool may_be_secret = false) {
  if (command.remaining().empty()) return;
  const std::string whole = command.remaining().front();
  // The rest may be a password that has lost its flag or its quotes.
  const std::string argument = whole.substr(0, whole.find_first_of("=:"));
  std::vector<std::string> names;
  for (const CLI::Option* option : command.get_options()) names.push_back(option->get_name());
  const bool is_verb = command.get_parent() != nullptr;
  if (!is_verb)
    std::ranges::transform(verbs, std::back_inserter(names),
                           [](const Verb& verb) { return std::string(verb.name); });

  std::string remedy = "see --help";
  if (is_verb && !argument.starts_with('-')) {
    remedy =
        "each value needs its flag, as in --input FILE, and quotes if it has spaces or a *; a job "
        "file ends in .yaml";
  } else if (const auto nearest = nearest_name(argument, names)) {
    remedy = "did you mean " + *nearest + '?';
  }
  if (may_be_secret && !argument.starts_with("--")) throw InvalidPipeline("unexpected argument; " + remedy);
  throw InvalidPipeline("unexpected `" + argument + (argument == whole ? "`; " : "…`; ") + remedy);
}

ExitStatus dispatch(const std::vector<Verb>& verbs, int argc, char** argv) {
  CLI::App program("Tidemark: a streaming event-time engine.", "tidemark");
  program.set_version_flag("--version", "tidemark " TIDEMARK_VERSION);
  program.get_formatter()->column_width(help_indent);
  program.require_subcommand(0, 1)->allow_extras();
  // Declaring the flags of every verb would take milliseconds.
  const auto named = std::ranges::find(verbs, std::string_view(argc > 1 ? argv[1] : ""), &Verb::name);
  const std::span<const Verb> declared = named != verbs.end() ? std::span{&*named, 1} : std::span{verbs};
  for (const Verb& verb : declared) declare(program, verb);
  try {
    program.parse(argc, argv);
  } catch (const CLI::Success& request) {
    program.exit(request);
    return ExitStatus::done;
  } catch (const CLI::ParseError& error) {
    throw InvalidPipeline(std::string(error.what()) + "; see --help");
  }
  refuse_leftover(program, verbs);
  for (const Verb& verb : declared) {
    const CLI::App& command = *program.get_subcommand(std::string(verb.name));
    if (!command.parsed()) continue;
    refuse_leftover(command, verbs, was_given_a_secret(command, verb));
    return verb.run();
  }
  std::cerr << program.help();
  return ExitStatus::wrong_usage;
}

ExitStatus report_failure(const std::exception& error, ExitStatus status) {
  driver::report_repeats(true);
  driver::say_as(driver::Level::error, std::string("tidemark: ") + error.what());
  return status;
}

ExitStatus run_program(int argc, char** argv) {
  // A closed pipe must come back as a failed write, so that other outputs are left in order.
  static_cast<void>(std::signal(SIGPIPE, SIG_IGN));
  try {
    std::vector<Verb> verbs{run_verb(),   check_verb(),    profile_verb(),  graph_verb(), schema_verb(),
                            state_verb(), generate_verb(), simulate_verb(), bench_verb()};
    verbs.push_back(completion_verb(verbs));
    verbs.push_back(manual_verb(verbs));
    return dispatch(verbs, argc, argv);
  } catch (const OutputClosed&) {
    return ExitStatus::done;
  } catch (const driver::Signalled& error) {
    return report_failure(error, error.status());
  } catch (const jobs::InvalidJob& error) {
    for (const std::string& line : error.lines()) driver::say_as(driver::Level::error, "tidemark: " + line);
    return ExitStatus::wrong_usage;
  } catch (const InvalidPipeline& error) {
    return report_failure(error, ExitStatus::wrong_usage);
  } catch (const std::exception& error) {
    return report_failure(error, ExitStatus::failed);
  }
}

}  // namespace
}  // namespace tidemark::cli

int main(int argc, char** argv) {
  tidemark::io::detail::speak_of_flags();
  const tidemark::cli::ExitStatus status = tidemark::cli::run_program(argc, argv);
  tidemark::driver::report_repeats(true);
  return static_cast<int>(status);
}
