// Options and validators that several commands declare.
#pragma once

#include <CLI/CLI.hpp>
#include <cstdint>
#include <string>
#include <vector>

#include "cli/arguments.hpp"

namespace taskworker::cli {

// CLI11's Range and IsMember do not say what would be right, and it reads 010 as 8.
CLI::Validator number_from(std::int64_t least, std::int64_t most);  // For Option::transform.
CLI::Validator one_of(const std::vector<std::string>& choices);

// What the help shows for an option's value: "NS", or choices such as "json|yaml". Shell
// completion goes by it too. Empty for a switch.
std::string placeholder_of(const CLI::Option& option);

void add_duration(CLI::App& app, const std::string& name, OptionalDuration& value,
                  const std::string& help);

enum class Names { One, Many };
CLI::Option* add_task_names(CLI::App& app, Arguments& arguments, Names count);

// kubectl's own. `add_scope` is -n and -A.
void add_namespace(CLI::App& app, Arguments& arguments);
void add_scope(CLI::App& app, Arguments& arguments);
void add_output(CLI::App& app, Arguments& arguments);
void add_connection(CLI::App& app, Arguments& arguments);

}  // namespace taskworker::cli
