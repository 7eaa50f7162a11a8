#include "runner/options.hpp"

#include <map>
#include <stdexcept>
#include <string_view>

namespace runner {
namespace {

// These become names of folders, and stand in JSON as they are.
void check_name(const std::string& flag, const std::string& value) {
  constexpr std::size_t kLongest = 253;
  if (value.empty() || value.size() > kLongest || value.front() == '.' ||
      value.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-.") != std::string::npos) {
    throw std::invalid_argument(flag + " needs up to 253 lower-case letters, digits, '-' and '.'");
  }
}

void check_number(const std::string& flag, const std::string& value) {
  if (value.empty() || value.size() > 10 || value.front() == '0' ||
      value.find_first_not_of("0123456789") != std::string::npos) {
    throw std::invalid_argument(flag + " needs a number from 1");
  }
}

}  // namespace

Options parse_options(std::span<char*> arguments) {
  Options options;
  const std::map<std::string_view, std::string*> values{
      {"--volume", &options.volume},   {"--task", &options.task},     {"--uid", &options.uid},
      {"--attempt", &options.attempt}, {"--report", &options.report}, {"--owner", &options.owner},
      {"--member", &options.member}};
  for (; arguments.size() >= 2 && !options.command; arguments = arguments.subspan(2)) {
    const std::string flag = arguments[0];
    if (flag == "--") {
      options.command = &arguments[1];
    } else if (flag == "--failed") {
      options.failed.emplace_back(arguments[1]);
    } else if (values.contains(flag)) {
      *values.at(flag) = arguments[1];
    } else {
      throw std::invalid_argument("unknown flag " + flag);
    }
  }
  if (!options.command) throw std::invalid_argument("no command follows --");
  if (options.volume.empty()) throw std::invalid_argument("--volume is required");
  check_name("--task", options.task);
  check_name("--uid", options.uid);
  check_number("--attempt", options.attempt);
  if (!options.member.empty()) check_number("--member", options.member);
  if (!options.owner.empty()) check_name("--owner", options.owner);
  return options;
}

}  // namespace runner
