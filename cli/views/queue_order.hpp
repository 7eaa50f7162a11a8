// What can be said of the queue's order from outside. Between namespaces that share GPUs, nothing
// can: it changes with every grant, and rests on use that only the controller remembers.
#pragma once

#include <vector>

#include "cli/views/survey.hpp"

namespace taskworker::cli {

// What a priority in this namespace counts for against others.
int effective_priority(int priority, const std::string& ns, const Survey& survey);

// The tasks that wait for a grant: by effective priority, then by namespace if they may be sharing,
// then by priority and age.
std::vector<Task> queue_of(const Survey& survey);

// Whether recent use, and not their age, decides which of the two goes first.
bool take_turns(const Task& one, const Task& other, const Survey& survey);

}  // namespace taskworker::cli
