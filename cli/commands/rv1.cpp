// `rv1 OP ARG...`: the operations of the Rv1 library.
#include <fmt/core.h>

#include <algorithm>
#include <iostream>
#include <nlohmann/json.hpp>
#include <span>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "cli/commands/all.hpp"
#include "cli/commands/rv1.hpp"
#include "cli/input.hpp"
#include "core/rv1/json_text.hpp"
#include "core/rv1/operations.hpp"
#include "core/rv1/resource_set.hpp"

namespace taskworker::cli {
namespace {

using nlohmann::json;
using rv1::Operation;
using rv1::Parameter;
using Words = std::span<const std::string>;

std::string_view placeholder(const Operation& operation, Parameter parameter) {
  switch (parameter) {
    case Parameter::kResourceSet: return "R";
    case Parameter::kConstraint: return "CONSTRAINT";
    case Parameter::kNames: return "[NAME...]";
    case Parameter::kOptionalRanks: return "[RANKS]";
    case Parameter::kText: break;
  }
  if (operation.name == "idset") return "IDSET";
  if (operation.name == "hostlist_expand") return "HOSTLIST";
  return operation.name == "count" ? "core|gpu" : "NAME";
}

std::string synopsis(const Operation& operation) {
  std::string text = command_name(operation);
  for (const Parameter parameter : operation.parameters) {
    text.append(" ").append(placeholder(operation, parameter));
  }
  return text;
}

std::string operations_help() {
  std::string text = "Operations:\n";
  for (const Operation& operation : rv1::operations()) text += "  " + synopsis(operation) + "\n";
  return text +
         "\nAn R is a file, or - for standard input. Other arguments are literal: RANKS is an\n"
         "idset, all ranks if omitted, and CONSTRAINT is JSON such as {\"properties\":[\"a100\"]}.";
}

const Operation& find_operation(const std::string& name) {
  const auto all = rv1::operations();
  const auto found = std::ranges::find(all, name, command_name);
  if (found == all.end()) throw UsageError("rv1 has no operation " + rv1::quote(name));
  return *found;
}

void check_word_count(const Operation& operation, Words words) {
  const Parameter last = operation.parameters.back();
  const std::size_t most = operation.parameters.size();
  if (words.size() == most || last == Parameter::kNames) return;
  if (words.size() == most - 1 && last == Parameter::kOptionalRanks) return;
  throw UsageError("expected rv1 " + synopsis(operation));
}

// Decoded here too, so that the message can say which file is wrong.
json read_resource_set(const std::string& path) {
  try {
    json set = rv1::parse_json(read_input(path));
    rv1::ResourceSet::from_json(set);
    return set;
  } catch (const std::runtime_error& error) {
    throw std::runtime_error(fmt::format("{}: {}", input_name(path), error.what()));
  }
}

json read_constraint(const std::string& text) {
  try {
    return rv1::parse_json(text);
  } catch (const rv1::Error& error) {
    throw std::runtime_error(fmt::format("the constraint: {}", error.what()));
  }
}

json read_arguments(const Operation& operation, Words words) {
  json arguments = json::array();
  if (operation.parameters.back() == Parameter::kNames) {
    arguments.push_back(std::vector(words.begin(), words.end()));
    return arguments;
  }
  bool read_standard_input = false;
  for (std::size_t i = 0; i < words.size(); ++i) {
    const Parameter parameter = operation.parameters[i];
    if (parameter == Parameter::kResourceSet) {
      if (words[i] == kStandardInput && std::exchange(read_standard_input, true)) {
        throw UsageError("only one R can come from standard input");
      }
      arguments.push_back(read_resource_set(words[i]));
    } else if (parameter == Parameter::kConstraint) {
      arguments.push_back(read_constraint(words[i]));
    } else {
      arguments.push_back(words[i]);
    }
  }
  return arguments;
}

void print_result(const json& result) {
  if (result.is_array()) {
    for (const json& name : result) std::cout << name.get_ref<const std::string&>() << '\n';
  } else {
    std::cout << (result.is_string() ? result.get<std::string>() : result.dump()) << '\n';
  }
}

void run_rv1(const CLI::App& app, Words words) {
  if (words.empty()) throw UsageError("expected rv1 OP ARG...");
  const Operation& operation = find_operation(words.front());
  words = words.subspan(1);
  if (words.size() == 1 && words.front() == "--help") {
    std::cout << app.help();
    return;
  }
  check_word_count(operation, words);
  print_result(rv1::run_operation(operation.name, read_arguments(operation, words)));
}

}  // namespace

std::string command_name(const Operation& operation) {
  std::string name(operation.name);
  std::ranges::replace(name, '_', '-');
  return name;
}

Action declare_rv1(CLI::App& app, Arguments& /*arguments*/) {
  // CLI11 would take the hostlist [1,2] for a list of values, and the host -a for an option.
  app.prefix_command();
  app.footer(operations_help);
  return [&app] {
    run_rv1(app, app.remaining());
    return kSuccess;
  };
}

}  // namespace taskworker::cli
