#include "cli/options.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/model/wording.hpp"
#include "core/rv1/error.hpp"

namespace taskworker::cli {

CLI::Validator number_from(std::int64_t least, std::int64_t most) {
  const auto judge = [=](std::string& text) {
    const auto number = whole_number(text);
    if (!number || *number < least || *number > most) {
      return fmt::format("must be a whole number from {} to {}, not {}", least, most,
                         rv1::quote(text));
    }
    text = std::to_string(*number);
    return std::string();
  };
  return {judge, "N"};
}

CLI::Validator one_of(const std::vector<std::string>& choices) {
  const auto judge = [=](const std::string& text) {
    if (std::ranges::count(choices, text) > 0) return std::string();
    return fmt::format("must be one of {}, not {}", fmt::join(choices, ", "), rv1::quote(text));
  };
  return {judge, fmt::to_string(fmt::join(choices, "|"))};
}

std::string placeholder_of(const CLI::Option& option) {
  const std::string type = option.get_type_name();  // "TYPE", or "TYPE:VALIDATOR".
  return option.get_expected_min() > 0 ? type.substr(type.rfind(':') + 1) : "";
}

void add_duration(CLI::App& app, const std::string& name, OptionalDuration& value,
                  const std::string& help) {
  const auto read = [&value, name](const std::string& text) {
    value = checked_duration(text, name);
  };
  app.add_option_function<std::string>(name, read, help)->type_name("DURATION");
}

CLI::Option* add_task_names(CLI::App& app, Arguments& arguments, Names count) {
  const auto keep = [&names = arguments.names](const std::vector<std::string>& given) {
    for (const std::string& name : given) {
      if (std::ranges::count(names, name) == 0) names.push_back(name);
    }
  };
  // Each word is judged as typed, before CLI11 can take [a,b] for a list of two.
  app.validate_positionals();
  return app.add_option_function<std::vector<std::string>>("NAME", keep)
      ->transform([](const std::string& word) { return checked_task_name(word); })
      ->allow_extra_args(count == Names::Many)
      ->take_all()
      ->type_name("TASK");
}

void add_namespace(CLI::App& app, Arguments& arguments) {
  app.add_option("-n,--namespace", arguments.ns, "The namespace, if not the context's")
      ->type_name("NS");
}

void add_scope(CLI::App& app, Arguments& arguments) {
  add_namespace(app, arguments);
  app.add_flag("-A,--all-namespaces", arguments.all_namespaces, "Covers every namespace");
}

void add_output(CLI::App& app, Arguments& arguments) {
  app.add_option("-o,--output", arguments.output, "Prints for programs")
      ->check(one_of({"json", "yaml"}));
}

void add_connection(CLI::App& app, Arguments& arguments) {
  app.add_option("--context", arguments.context, "The kubeconfig context to use")
      ->type_name("CONTEXT");
  app.add_option("--kubeconfig", arguments.kubeconfig, "The kubeconfig file to use")
      ->type_name("FILE");
  add_duration(app, "--request-timeout", arguments.request_timeout,
               "The wait for one answer (default 30s)");
}

}  // namespace taskworker::cli
