#include <fmt/core.h>

#include <iostream>
#include <nlohmann/json.hpp>

#include "cli/cluster/sources.hpp"
#include "cli/commands/all.hpp"
#include "cli/output/shell.hpp"
#include "core/model/names.hpp"

namespace taskworker::cli {
namespace {

struct ReceiptFlags {
  std::string state;
  std::optional<bool> accepted;
};

int give_receipt(const Arguments& arguments, const ReceiptFlags& flags) {
  const std::string& name = arguments.names.front();
  Json receipt = Json::object();
  if (!flags.state.empty()) receipt["state"] = flags.state;
  if (flags.accepted) receipt["accepted"] = *flags.accepted;
  if (receipt.empty()) throw UsageError("receipt needs --state, such as --state Received");

  Session session(arguments);
  const Task task = get_task(session, name);
  if (!is_final(task.status.phase)) {
    throw std::runtime_error(fmt::format("taskworker/{} has not settled; first run {}", name,
                                         Shell(arguments).on_task("wait", task.ref)));
  }
  if (!task.receipt && flags.state.empty()) {
    throw UsageError(fmt::format("taskworker/{} has no receipt yet, so add --state", name));
  }
  // The API server enforces that nothing goes back, and says so in words.
  const Task patched = read_task(session.patch(
      task_path(session.ns(), name),
      {{"metadata", api::conditional_metadata(task.ref.uid)}, {"spec", {{"receipt", receipt}}}}));
  const auto& [state, accepted] = patched.receipt.value();
  std::cout << fmt::format("taskworker/{} has the receipt {}{}\n", name, name_of(state),
                           !accepted   ? ""
                           : *accepted ? ", accepted"
                                       : ", not accepted");
  return kSuccess;
}

}  // namespace

Action declare_receipt(CLI::App& app, Arguments& arguments) {
  app.footer("A receipt cannot be taken back. Only --accepted may follow later.");
  const auto flags = std::make_shared<ReceiptFlags>();
  add_task_names(app, arguments, Names::One)->required();
  const auto& states = kNames<Receipt::State>;
  app.add_option("--state", flags->state, "Received publishes it")
      ->check(one_of(std::vector<std::string>(states.begin(), states.end())));
  // Bound to an optional, CLI11 would set it even when the flag is absent.
  app.add_flag("--accepted")
      ->description("The receiver used it; or --accepted=false")
      ->each([flags](const std::string& value) { flags->accepted = value == "true"; });
  add_namespace(app, arguments);
  add_connection(app, arguments);
  return [&arguments, flags] { return give_receipt(arguments, *flags); };
}

}  // namespace taskworker::cli
