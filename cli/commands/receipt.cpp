#include <fmt/core.h>

#include <iostream>
#include <nlohmann/json.hpp>

#include "cli/cluster/sources.hpp"
#include "cli/commands/all.hpp"
#include "cli/output/shell.hpp"
#include "core/model/names.hpp"

namespace taskworker::cli {
namespace {

int give_receipt(const Arguments& arguments) {
  const std::string name = arguments.task_names().front();
  Json receipt = Json::object();
  if (arguments.given("state")) receipt["state"] = arguments.text("state");
  if (arguments.given("accepted")) receipt["accepted"] = arguments.enabled("accepted");
  if (receipt.empty()) throw UsageError("receipt needs --state, such as --state Received");

  Session session(arguments);
  const Task task = get_task(session, name);
  if (!is_final(task.status.phase)) {
    throw std::runtime_error(fmt::format("taskworker/{} has not settled; first run {}", name,
                                         Shell(arguments).on_task("wait", task.ref)));
  }
  if (!task.receipt && !arguments.given("state")) {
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

Command receipt_command() {
  const auto& states = kNames<Receipt::State>;
  return {.name = "receipt",
          .summary = "Records what became of a settled task's result",
          .details = "A receipt cannot be taken back. Only --accepted may follow later.",
          .operands = {"NAME --state STATE", 1, 1, Subject::Task},
          .flags = with_connection_flags(
              {{"state", 0, "STATE", "Received publishes it", {states.begin(), states.end()}},
               {"accepted", 0, "", "The receiver used it; or --accepted=false"},
               namespace_flag()}),
          .run = give_receipt};
}

}  // namespace taskworker::cli
