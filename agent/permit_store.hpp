#pragma once

#include <filesystem>
#include <map>
#include <string>

#include "core/settlement/permit.hpp"

namespace taskworker::agent {

// All that the agent must not forget, in one file on the node.
class PermitStore {
 public:
  struct Place {
    std::string pod;  // As namespace/name.
    std::string container;
  };

  // A file that is missing or damaged gives a new ID, so that no earlier permit is spoken for.
  PermitStore(const std::filesystem::path& folder, std::string boot);

  // Whether the disk now has what is here. Nothing is permitted or reported before that.
  [[nodiscard]] bool save();

  std::string id;
  const std::string boot_id;
  std::map<Uid, Permit> permits;
  std::map<Uid, Place> places;
  std::map<std::string, std::uint64_t> xids;  // The fatal one of each GPU, in this boot.

 private:
  std::filesystem::path file_;
  std::string saved_;
};

}  // namespace taskworker::agent
