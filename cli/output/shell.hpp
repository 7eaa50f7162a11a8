// Commands that we suggest. They work when pasted, and reach the cluster that this one reached.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "cli/arguments.hpp"
#include "core/model/basics.hpp"

namespace taskworker::cli {

// One word for a shell, with no control character in it.
std::string shell_quote(std::string_view word);

class Shell {
 public:
  using Words = std::vector<std::string>;

  Shell() = default;
  explicit Shell(const Arguments& arguments)
      : kubeconfig_(arguments.kubeconfig), context_(arguments.context) {}

  // An empty `ns` is left out.
  [[nodiscard]] std::string kubectl(Words words, const std::string& ns = "") const;
  [[nodiscard]] std::string helm(Words words, const std::string& ns) const;

  // `kubectl taskworker VERB NAME FLAG... -n NS`.
  [[nodiscard]] std::string on_task(const std::string& verb, const Ref& task,
                                    const Words& flags = {}) const;

 private:
  [[nodiscard]] std::string line(std::string program, Words words, const std::string& ns,
                                 const char* context_flag) const;

  std::string kubeconfig_;
  std::string context_;
};

}  // namespace taskworker::cli
