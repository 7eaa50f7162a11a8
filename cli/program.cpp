#include "cli/program.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <memory>
#include <utility>

#include "cli/commands/all.hpp"
#include "cli/completer.hpp"
#include "cli/output/terminal.hpp"
#include "cli/views/outcome.hpp"
#include "core/rv1/error.hpp"

namespace taskworker::cli {
namespace {

using Line = std::span<const std::string>;

struct Command {
  const char* name;
  const char* synopsis;
  Declare* declare;
  const char* summary;
};

constexpr Command kCommands[] = {
    {"run", "[NAME] --image IMAGE [-- COMMAND...]", declare_run,
     "Runs a task, streams its log, and exits with the worker's exit code"},
    {"logs", "NAME", declare_logs, "Prints what a task's worker wrote"},
    {"wait", "NAME...", declare_wait, "Waits for tasks to settle, and fails unless they succeeded"},
    {"cancel", "NAME...", declare_cancel, "Stops tasks, for good"},
    {"receipt", "NAME --state STATE", declare_receipt,
     "Records what became of a settled task's result"},
    {"top", "", declare_top, "Shows every node's GPUs, who holds them, the shares and the queue"},
    {"timeline", "", declare_timeline, "Draws who held which GPU when, and who waited"},
    {"why", "NAME", declare_why, "Tells a task's story, what it waits for, and what would help"},
    {"attest", "(NAME | --node NODE) --reason TEXT", declare_attest,
     "Ends a fence on your word that the worker's processes are gone"},
    {"unsettled", "", declare_unsettled,
     "Lists what still needs the controller, and fails if anything does"},
    {"inventory", "", declare_inventory,
     "Exports the cluster's GPUs and cores as one Flux resource set"},
    {"usage", "", declare_usage, "Adds up GPU-hours by namespace and owner"},
    {"evidence", "[NAME...]", declare_evidence,
     "Exports attempts, the proof that settled them, and attestations"},
    {"check", "-f FILE [--site SITE]", declare_check,
     "Checks TaskWorkers, GPUShares or a FLARE meta.json, offline"},
    {"completion", "bash", declare_completion,
     "Prints a Bash script that completes kubectl-taskworker"},
    {"rv1", "OP ARG...", declare_rv1, "Computes with Flux resource sets, offline"},
};

std::string usage_of(const CLI::App& app) {
  const Command& command = *std::ranges::find(kCommands, app.get_name(), &Command::name);
  return fmt::format("kubectl taskworker {}{}{}", command.name, *command.synopsis ? " " : "",
                     command.synopsis);
}

class Help : public CLI::Formatter {
 public:
  Help() { column_width(34); }

  std::string make_usage(const CLI::App* app, std::string name) const override {
    if (!app->get_parent()) return Formatter::make_usage(app, std::move(name));
    return "\nUsage: " + usage_of(*app) + "\n";
  }
  std::string make_positionals(const CLI::App* /*app*/) const override { return ""; }
  std::string make_option_opts(const CLI::Option* option) const override {
    return " " + placeholder_of(*option);
  }
};

void follow_kubectl(CLI::App& app) {
  for (CLI::Option* option : app.get_options()) {
    if (option->get_expected_min() == 0) option->check(one_of({"true", "false"}));
    if (option->get_snames().empty()) continue;
    // CLI11 leaves the sign of -o=json in the value.
    option->transform(
        [](const std::string& value) { return value.substr(value.starts_with('=') ? 1 : 0); });
  }
}

class Program {
 public:
  Program() : app_("Works with TaskWorkers and their resources.", kProgram) {
    app_.set_version_flag("--version", fmt::format("{} {}", kProgram, TASKWORKER_VERSION));
    app_.require_subcommand(0, 1);  // Requiring one would hide the name of a misspelt one.
    app_.option_defaults()->take_last();
    app_.formatter(std::make_shared<Help>());
    // These may come before the subcommand, which declares them again if it takes them.
    add_scope(app_, arguments_);
    app_.add_option("-o,--output", arguments_.output, "Prints for programs")
        ->type_name("json|yaml");
    add_connection(app_, arguments_);
    follow_kubectl(app_);
    for (const Command& command : kCommands) {
      CLI::App& app = *app_.add_subcommand(command.name, command.summary)->allow_extras();
      actions_[&app] = command.declare(app, arguments_);
      follow_kubectl(app);
    }
  }

  // The subcommand that has been parsed, or else the program itself.
  CLI::App& chosen() {
    return app_.get_subcommands().empty() ? app_ : *app_.get_subcommands().front();
  }

  // Reads as much as it can of a line that may be unfinished.
  const CLI::App& peek(Line words) {
    try {
      parse(words);
    } catch (const std::runtime_error&) {
      return chosen();
    }
    return chosen();
  }

  int run(Line words) {
    try {
      parse(without_mark(words));
      if (&chosen() == &app_) throw CLI::RequiredError::Subcommand(1);
      pass_flags_on();
    } catch (const CLI::Success& done) {
      return app_.exit(done);
    } catch (const CLI::ParseError& error) {
      std::string message = error.what();
      if (error.get_name() == "RequiredError" && &chosen() != &app_) refuse_operands();
      // CLI11 puts a colon between an option's name and its validator's words.
      if (const auto colon = message.find(": must "); colon != std::string::npos)
        message.erase(colon, 1);
      throw UsageError(message);
    }
    if (!chosen().get_prefix_command() && chosen().remaining_size() > 0) refuse_operands();
    return actions_.at(&chosen())();
  }

 private:
  static bool is_literal(Line words) { return !words.empty() && words.front() == "rv1"; }

  void parse(Line words) {
    std::vector<std::string> stack;
    for (const std::string& word : words) {
      // CLI11 would take the next word for the value of --owner=.
      if (!is_literal(words) && word.starts_with("--") && word.find('=') == word.size() - 1) {
        stack.insert(stack.end(), {word.substr(0, word.size() - 1), ""});
      } else {
        stack.push_back(word);
      }
    }
    std::ranges::reverse(stack);
    app_.parse(stack);
  }

  // To CLI11, `--` ends the subcommand. What follows it is run's program, or more operands.
  std::vector<std::string> without_mark(Line words) {
    const auto mark = is_literal(words) ? words.end() : std::ranges::find(words, "--");
    std::vector<std::string> line(words.begin(), mark);
    if (mark == words.end()) return line;
    auto& rest = Program().peek(line).get_name() == "run" ? arguments_.program : line;
    rest.insert(rest.end(), mark + 1, words.end());
    return line;
  }

  // The subcommand judges the flags that came before it, unless it was given them again.
  void pass_flags_on() {
    if (chosen().get_prefix_command()) return;
    for (const CLI::Option* early : app_.parse_order()) {
      CLI::Option* own = chosen().get_option_no_throw(early->get_name());
      if (!own) throw UsageError(chosen().get_name() + " does not take " + early->get_name());
      if (own->empty()) own->add_result(early->results())->run_callback();
    }
  }

  [[noreturn]] void refuse_operands() {
    for (const std::string& word : chosen().remaining()) {
      if (word.size() < 2 || !word.starts_with('-')) continue;
      throw UsageError(chosen().get_name() + " has no flag " + rv1::quote(word));
    }
    throw UsageError("expected " + usage_of(chosen()));
  }

  Arguments arguments_;
  CLI::App app_;
  std::map<const CLI::App*, Action> actions_;
};

}  // namespace

int run_program(Line words) {
  Program program;
  try {
    int status = kSuccess;
    if (!words.empty() && words.front() == kCompleteRequest) {
      const Line before = words.subspan(1, std::max<std::size_t>(words.size(), 2) - 2);
      print_completions(program.peek(before), before, words.size() > 1 ? words.back() : "");
    } else {
      status = program.run(words);
    }
    flush_output();
    return status;
  } catch (const UsageError& error) {
    complain(std::string(error.what()) + " (see --help)");
    return kWrongUsage;
  } catch (const std::exception& error) {
    complain(error.what());
    return program.chosen().get_name() == "run" ? kNoExitCode : kFailure;
  }
}

}  // namespace taskworker::cli
