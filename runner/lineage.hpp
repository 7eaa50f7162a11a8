#pragma once

#include <string>
#include <vector>

#include "runner/files.hpp"

namespace runner {

// One attempt's place in the line of its owner's states. Each attempt has a numbered folder, and
// starts from the highest one that is committed. So an attempt that was wrongly attested dead can
// never outrank its retry, and may not commit once that has begun.
//
// The owner's turn ensures that every earlier attempt has settled.
class Lineage {
 public:
  // Takes the next number, and removes all folders but the one that it starts from. That is none
  // of `task`'s own, nor of the `failed` tasks, which may have committed just before they failed.
  Lineage(fs::path volume, const fs::path& owner, const std::string& task,
          const std::vector<std::string>& failed);
  Lineage(const Lineage&) = delete;
  Lineage& operator=(const Lineage&) = delete;

  // Removes the copy, and the new state too unless `keep` was called.
  ~Lineage();

  // Copies the last state to `state_in`, so that no attempt can damage it. An owner's first task
  // has none.
  void copy_in() const;

  [[nodiscard]] fs::path state_in() const { return own_ / "previous"; }
  [[nodiscard]] fs::path state_out() const { return own_ / "state"; }

  // Makes the new state durable. If the command wrote none, the last one stays in force.
  void commit() const;
  void keep() { kept_ = true; }

 private:
  fs::path volume_;
  fs::path own_;
  fs::path start_;
  bool kept_ = false;
};

// Copies the state that `task` starts from to `destination`, if there is any, and takes no place in
// the line. For the members of a gang that keep no state.
void copy_last_state(const fs::path& volume, const fs::path& owner, const std::string& task,
                     const std::vector<std::string>& failed, const fs::path& destination);

}  // namespace runner
