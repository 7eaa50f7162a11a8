// Shell completion, in the protocol that kubectl expects of kubectl_complete-PLUGIN.
#pragma once

#include <span>
#include <string>

namespace taskworker::cli {

inline constexpr char kCompleteRequest[] = "__complete";

// Prints the candidates for the last of `words`, each with a tab and a description if it has one,
// and then a line that tells the shell whether to offer files instead.
void print_completions(std::span<const std::string> words);

}  // namespace taskworker::cli
