#include "cli/output/shell.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <utility>

#include "api/text.hpp"

namespace taskworker::cli {

std::string shell_quote(std::string_view word) {
  const auto harmless = [](char c) {
    return std::isalnum(static_cast<unsigned char>(c)) != 0 ||
           std::string_view("@%+=:,./_-").find(c) != std::string_view::npos;
  };
  if (!word.empty() && word.front() != '=' && std::ranges::all_of(word, harmless)) {
    return std::string(word);
  }
  const bool printable = api::escape_controls(word) == word;
  std::string quoted = printable ? "'" : "$'";
  for (const char c : word) {
    if (printable) {
      quoted += c == '\'' ? R"('\'')" : std::string(1, c);
    } else {
      quoted +=
          harmless(c) ? std::string(1, c) : fmt::format("\\{:03o}", static_cast<unsigned char>(c));
    }
  }
  return quoted + "'";
}

std::string Shell::kubectl(Words words, const std::string& ns) const {
  return line("kubectl", std::move(words), ns, "--context");
}

std::string Shell::helm(Words words, const std::string& ns) const {
  return line("helm", std::move(words), ns, "--kube-context");
}

std::string Shell::on_task(const std::string& verb, const Ref& task, const Words& flags) const {
  Words words{"taskworker", verb, task.name};
  words.insert(words.end(), flags.begin(), flags.end());
  return kubectl(std::move(words), task.ns);
}

std::string Shell::line(std::string program, Words words, const std::string& ns,
                        const char* context_flag) const {
  if (!ns.empty()) words.insert(words.end(), {"-n", ns});
  if (!context_.empty()) words.insert(words.end(), {context_flag, context_});
  if (!kubeconfig_.empty()) words.insert(words.end(), {"--kubeconfig", kubeconfig_});
  for (const std::string& word : words) program += " " + shell_quote(word);
  return program;
}

}  // namespace taskworker::cli
