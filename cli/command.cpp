#include "cli/command.hpp"

#include <utility>

#include "cli/commands/all.hpp"

namespace taskworker::cli {

std::span<const Command> commands() {
  static const std::vector<Command> all{
      run_command(),       logs_command(),      wait_command(),  cancel_command(),
      receipt_command(),   top_command(),       why_command(),   attest_command(),
      unsettled_command(), inventory_command(), usage_command(), evidence_command(),
      check_command(),     completion_command()};
  return all;
}

Flag namespace_flag() {
  return {"namespace", 'n', "NS", "The namespace, if not the context's", {}, Subject::Namespace};
}

Flag all_namespaces_flag() { return {"all-namespaces", 'A', "", "Covers every namespace"}; }

Flag output_flag() { return {"output", 'o', "FORMAT", "Prints for programs", {"json", "yaml"}}; }

Flag timeout_flag(std::string help) { return {"timeout", 0, "DURATION", std::move(help)}; }

std::vector<Flag> with_connection_flags(std::vector<Flag> own) {
  own.push_back({"context", 0, "NAME", "The kubeconfig context to use", {}, Subject::Context});
  own.push_back({"kubeconfig", 0, "FILE", "The kubeconfig file to use", {}, Subject::File});
  own.push_back({"request-timeout", 0, "DURATION", "The wait for one answer (default 30s)"});
  return own;
}

std::vector<Flag> global_flags() {
  return with_connection_flags({namespace_flag(), all_namespaces_flag(), output_flag()});
}

}  // namespace taskworker::cli
