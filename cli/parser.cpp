#include "cli/parser.hpp"

#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <memory>
#include <utility>

#include "cli/commands/rv1.hpp"
#include "core/rv1/error.hpp"

namespace taskworker::cli {
namespace {

std::string usage_of(const Command& command) {
  const std::string& operands = command.operands.synopsis;
  return fmt::format("kubectl taskworker {}{}{}", command.name, operands.empty() ? "" : " ",
                     operands);
}

// CLI11 does not know the operands: it would take the word [a,b] for a list of two.
class CommandHelp : public CLI::Formatter {
 public:
  explicit CommandHelp(const Command& command) : usage_(usage_of(command)) { column_width(34); }

  std::string make_usage(const CLI::App* /*app*/, std::string /*name*/) const override {
    return "\nUsage: " + usage_ + "\n";
  }
  std::string make_option_opts(const CLI::Option* option) const override {
    return option->get_expected_min() > 0 ? " " + option->get_type_name() : "";
  }

 private:
  std::string usage_;
};

void declare(CLI::App& app, const Flag& flag) {
  const std::string names = (flag.letter ? fmt::format("-{},--", flag.letter) : "--") + flag.name;
  const std::string value =
      flag.choices.empty() ? flag.placeholder : fmt::to_string(fmt::join(flag.choices, "|"));
  CLI::Option* option =
      flag.placeholder.empty() ? app.add_flag(names) : app.add_option(names)->type_name(value);
  option->description(flag.help)->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
}

void check_choice(const Flag& flag, const std::string& value) {
  std::vector<std::string> choices = flag.choices;
  if (flag.placeholder.empty()) choices.insert(choices.end(), {"true", "false"});
  if (choices.empty() || std::ranges::count(choices, value) > 0) return;
  throw UsageError(fmt::format("--{} must be one of {}, not {}", flag.name,
                               fmt::join(choices, ", "), rv1::quote(value)));
}

void collect(const CLI::App& app, const std::vector<Flag>& flags, Arguments& arguments) {
  for (const Flag& flag : flags) {
    for (std::string value : app.get_option("--" + flag.name)->results()) {
      if (flag.letter && value.starts_with('=')) value.erase(0, 1);  // -o=json
      arguments.flags[flag.name].push_back(std::move(value));
    }
  }
}

void validate(const Command& command, const Arguments& arguments) {
  for (const auto& [name, values] : arguments.flags) {
    const auto flag = std::ranges::find(command.flags, name, &Flag::name);
    if (flag == command.flags.end()) {
      throw UsageError(fmt::format("{} does not take --{}", command.name, name));
    }
    for (const std::string& value : values) check_choice(*flag, value);
  }
  for (const std::string& operand : arguments.operands) {
    if (operand.size() > 1 && operand.starts_with('-')) {
      throw UsageError(fmt::format("{} has no flag {}", command.name, rv1::quote(operand)));
    }
  }
  const std::size_t count = arguments.operands.size();
  if (count < command.operands.least || count > command.operands.most) {
    throw UsageError("expected " + usage_of(command));
  }
}

class Parser {
 public:
  Parser() : program_("Works with TaskWorkers and their resources.", kProgram) {
    program_.set_version_flag("--version", fmt::format("{} {}", kProgram, TASKWORKER_VERSION));
    program_.require_subcommand(0, 1);  // Requiring one would hide the name of a misspelt one.
    for (const Flag& flag : global_flags()) declare(program_, flag);
    for (const Command& command : commands()) {
      CLI::App* app = program_.add_subcommand(command.name, command.summary);
      app->allow_extras()->footer(command.details);
      app->formatter(std::make_shared<CommandHelp>(command));
      for (const Flag& flag : command.flags) declare(*app, flag);
    }
  }

  CLI::App& program() { return program_; }

  // Throws CLI::ParseError.
  void parse(std::span<const std::string> words) {
    const bool literal = !words.empty() && words.front() == "rv1";
    const auto mark = literal ? words.end() : std::ranges::find(words, "--");
    if (mark != words.end()) after_mark_.assign(mark + 1, words.end());

    std::vector<std::string> stack;
    for (const std::string& word : std::span(words.begin(), mark)) {
      // CLI11 would take the next word for the value of --owner=.
      if (!literal && word.starts_with("--") && word.find('=') == word.size() - 1) {
        stack.insert(stack.end(), {word.substr(0, word.size() - 1), ""});
      } else {
        stack.push_back(word);
      }
    }
    std::ranges::reverse(stack);
    program_.parse(stack);
  }

  [[nodiscard]] Invocation result() const {
    Invocation invocation;
    Arguments& arguments = invocation.arguments;
    collect(program_, global_flags(), arguments);
    for (const Command& command : commands()) {
      const CLI::App& app = *program_.get_subcommand(command.name);
      if (!app.parsed()) continue;
      invocation.command = &command;
      collect(app, command.flags, arguments);
      arguments.operands = app.remaining();
      auto& rest = command.operands.then_program ? arguments.program : arguments.operands;
      rest.insert(rest.end(), after_mark_.begin(), after_mark_.end());
    }
    return invocation;
  }

 private:
  CLI::App program_;
  std::vector<std::string> after_mark_;
};

}  // namespace

Invocation parse_command_line(std::span<const std::string> words) {
  Parser parser;
  add_rv1_command(parser.program());
  try {
    parser.parse(words);
    if (parser.program().get_subcommands().empty()) throw CLI::RequiredError::Subcommand(1);
  } catch (const CLI::Success& done) {
    parser.program().exit(done);
    return {};
  } catch (const CLI::ParseError& error) {
    throw UsageError(error.what());
  }
  Invocation invocation = parser.result();
  if (invocation.command) validate(*invocation.command, invocation.arguments);
  return invocation;
}

Invocation parse_unfinished_line(std::span<const std::string> words) {
  Parser parser;
  try {
    parser.parse(words);
  } catch (const CLI::ParseError&) {
    // A last flag that still lacks its value leaves all before it parsed.
    return parser.result();
  }
  return parser.result();
}

}  // namespace taskworker::cli
