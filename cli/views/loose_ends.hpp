// What would be stranded if the controller went away now.
#pragma once

#include <string>
#include <vector>

#include "cli/views/remedy.hpp"

namespace taskworker::cli {

struct LooseEnd {
  std::string kind;  // As kubectl takes it: "taskworker", "pod" or "tombstone".
  std::string ns;    // For a tombstone, that of its pod.
  std::string name;
  std::string state;
  Remedy remedy;
};

// One for each object of a survey that has only unsettled tasks.
std::vector<LooseEnd> find_loose_ends(const Survey& survey, const Shell& shell);

}  // namespace taskworker::cli
