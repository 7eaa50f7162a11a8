#include "agent/cgroups.hpp"

#include <algorithm>
#include <cerrno>
#include <fstream>
#include <stdexcept>
#include <system_error>
#include <vector>

namespace taskworker::agent {
namespace {

namespace fs = std::filesystem;

bool has_gone(const std::error_code& error) {
  return error == std::errc::no_such_file_or_directory || error == std::errc::no_such_device;
}

// A cgroup can be removed at any moment, but only once it is empty.
std::vector<fs::path> children_of(const fs::path& cgroup) {
  std::vector<fs::path> children;
  std::error_code error;
  for (fs::directory_iterator entry(cgroup, error); entry != fs::end(entry);
       entry.increment(error)) {
    if (std::error_code ignored; entry->is_directory(ignored)) children.push_back(entry->path());
  }
  if (error && !has_gone(error)) throw fs::filesystem_error("list", cgroup, error);
  return children;
}

void collect(const fs::path& cgroup, std::set<pid_t>& processes) {
  std::ifstream file(cgroup / "cgroup.procs");
  if (const std::error_code error(errno, std::generic_category()); !file && !has_gone(error)) {
    throw fs::filesystem_error("read", cgroup, error);
  }
  for (pid_t process = 0; file >> process;) processes.insert(process);
  for (const fs::path& child : children_of(cgroup)) collect(child, processes);
}

bool is_named(const fs::path& cgroup, std::string part) {
  const std::string name = cgroup.filename().string();
  if (name.find(part) != std::string::npos) return true;
  std::ranges::replace(part, '-', '_');  // As systemd spells it.
  return name.find(part) != std::string::npos;
}

// Those with this in their name, among the children and the grandchildren.
std::vector<fs::path> find_below(const fs::path& parent, const std::string& part) {
  std::vector<fs::path> found;
  for (const fs::path& child : children_of(parent)) {
    if (is_named(child, part)) return {child};
    for (const fs::path& grandchild : children_of(child)) {
      if (is_named(grandchild, part)) found.push_back(grandchild);
    }
  }
  return found;
}

}  // namespace

Cgroups::Cgroups(const fs::path& mount) {
  const fs::path root = fs::exists(mount / "cgroup.controllers") ? mount : mount / "pids";
  // Nearest first: a kubelet with a cgroupRoot is one level down.
  const auto children = children_of(root);
  const auto near = std::ranges::find_if(
      children, [](const fs::path& each) { return is_named(each, "kubepods"); });
  const auto found = near != children.end() ? std::vector{*near} : find_below(root, "kubepods");
  if (found.size() != 1) {
    throw std::runtime_error("found no one kubepods cgroup below " + root.string() +
                             "; the kubelet needs cgroupsPerQOS");
  }
  pods_ = found.front();
}

std::set<pid_t> Cgroups::processes(const Uid& pod, const std::string& container) const {
  std::set<pid_t> all;
  for (const fs::path& cgroup : find_below(pods_, "pod" + pod.str())) {
    if (container.empty()) {
      collect(cgroup, all);
      continue;
    }
    for (const fs::path& child : children_of(cgroup)) {
      // CRI-O's monitor of the container has a cgroup with its ID too.
      if (is_named(child, container) && !is_named(child, "conmon")) collect(child, all);
    }
  }
  return all;
}

}  // namespace taskworker::agent
