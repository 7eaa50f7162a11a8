// Shell completion, in the protocol that kubectl expects of kubectl_complete-PLUGIN.
#pragma once

#include <CLI/CLI.hpp>
#include <span>
#include <string>

namespace taskworker::cli {

inline constexpr char kCompleteRequest[] = "__complete";

// Prints the candidates for `typed`, each with a tab and a description if it has one, and then a
// line that tells the shell whether to offer files instead. `app` has parsed the words `before` it.
void print_completions(const CLI::App& app, std::span<const std::string> before,
                       const std::string& typed);

}  // namespace taskworker::cli
