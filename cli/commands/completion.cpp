#include <iostream>

#include "cli/commands/all.hpp"
#include "core/rv1/error.hpp"

namespace taskworker::cli {
namespace {

// Bash splits --flag=value into three words, so the line is split afresh.
constexpr char kBashCompletion[] = R"bash(_kubectl_taskworker() {
  local line=${COMP_LINE:0:COMP_POINT} words answer
  read -ra words <<<"$line"
  [[ $line != *' ' ]] || words+=('')
  COMPREPLY=()
  while IFS=$'\t' read -r answer _; do
    case $answer in
      :0) compopt -o default 2>/dev/null ;;
      :*) ;;
      *) COMPREPLY+=("$answer") ;;
    esac
  done < <("${words[0]}" __complete "${words[@]:1}" 2>/dev/null)
}
complete -F _kubectl_taskworker kubectl-taskworker
)bash";

int print_completion_script(const std::string& shell) {
  if (shell != "bash") {
    throw UsageError("there is no script for " + rv1::quote(shell) +
                     "; put kubectl_complete-taskworker on PATH, and kubectl's own will do it");
  }
  std::cout << kBashCompletion;
  return kSuccess;
}

}  // namespace

Action declare_completion(CLI::App& app, Arguments& /*arguments*/) {
  app.footer(
      "`kubectl taskworker` needs no script: kubectl's own completion covers it in any\n"
      "shell, once kubectl_complete-taskworker is on PATH.");
  const CLI::Option* shell = app.add_option("SHELL")->type_name("bash")->required();
  return [shell] { return print_completion_script(shell->results().back()); };
}

}  // namespace taskworker::cli
