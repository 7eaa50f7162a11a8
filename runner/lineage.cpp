#include "runner/lineage.hpp"

#include <algorithm>
#include <charconv>
#include <map>

#include "runner/failure.hpp"

namespace runner {
namespace {

constexpr char kCommitted[] = "committed";

struct Generation {
  fs::path folder;  // Named NUMBER-UID.
  std::string task;
};

std::multimap<std::uint64_t, Generation, std::greater<>> newest_first(const fs::path& folder) {
  std::multimap<std::uint64_t, Generation, std::greater<>> generations;
  for (const auto& entry : fs::directory_iterator(folder)) {
    const std::string name = entry.path().filename().string();
    std::uint64_t number = 0;
    const auto [rest, error] = std::from_chars(name.c_str(), name.c_str() + name.size(), number);
    if (error != std::errc() || *rest != '-' || !fs::is_directory(entry.symlink_status())) continue;
    generations.emplace(number, Generation{entry.path(), rest + 1});
  }
  return generations;
}

// A link may point to a neighbour, as checkpoint tools' `latest` does, but nowhere else.
void check_self_contained(const fs::path& path, const fs::path& state) {
  const fs::file_status status = fs::symlink_status(path);
  if (fs::is_directory(status)) {
    for (const auto& entry : fs::directory_iterator(path)) check_self_contained(entry, state);
    return;
  }
  if (fs::is_regular_file(status)) return;
  if (fs::is_symlink(status) && path != state) {
    const fs::path target = fs::read_symlink(path);
    if (target.is_relative() && std::ranges::count(target, fs::path("..")) == 0) return;
  }
  throw Failure("InvalidState", path.string() + " is a special file, or a link out of its folder");
}

// Without its marker a folder counts for nothing, so the rest may go as far as permissions allow.
void discard(const fs::path& folder) {
  fs::remove(folder / kCommitted);
  std::error_code ignored;
  fs::remove_all(folder, ignored);
}

bool passes_on(const Generation& generation, const std::string& task,
               const std::vector<std::string>& failed) {
  return generation.task != task && std::ranges::count(failed, generation.task) == 0 &&
         present(generation.folder / kCommitted);
}

void copy_state(const fs::path& state, const fs::path& destination) {
  check_self_contained(state, state);
  try {
    fs::copy(state, destination, fs::copy_options::recursive | fs::copy_options::copy_symlinks);
  } catch (const fs::filesystem_error&) {
    // The library reports a write that was cut short as a plain I/O error.
    if (!is_full(destination.parent_path())) throw;
    throw Failure("VolumeFull", "the volume has no room for a copy of the state");
  }
}

}  // namespace

void copy_last_state(const fs::path& volume, const fs::path& owner, const std::string& task,
                     const std::vector<std::string>& failed, const fs::path& destination) {
  for (const auto& [number, generation] : newest_first(enter(volume, owner))) {
    if (passes_on(generation, task, failed))
      return copy_state(generation.folder / "state", destination);
  }
}

Lineage::Lineage(fs::path volume, const fs::path& owner, const std::string& task,
                 const std::vector<std::string>& failed)
    : volume_(std::move(volume)) {
  const fs::path folder = enter(volume_, owner);
  const auto generations = newest_first(folder);
  const std::uint64_t last = generations.empty() ? 0 : generations.begin()->first;
  own_ = folder / (std::to_string(last + 1) + "-" + task);
  make_folder(own_);

  for (const auto& [number, generation] : generations) {
    if (start_.empty() && passes_on(generation, task, failed)) {
      start_ = generation.folder / "state";
    } else {
      discard(generation.folder);
    }
  }
}

void Lineage::copy_in() const {
  if (!start_.empty()) copy_state(start_, state_in());
}

Lineage::~Lineage() {
  if (!leads_to_folder(volume_, own_.lexically_relative(volume_))) return;
  std::error_code ignored;
  if (!kept_) {
    fs::remove(own_ / kCommitted, ignored);
    fs::remove_all(state_out(), ignored);
  }
  fs::remove_all(state_in(), ignored);
}

void Lineage::commit() const {
  enter(volume_, own_.lexically_relative(volume_));
  if (!present(state_out())) return;
  check_self_contained(state_out(), state_out());
  sync_tree(state_out());
  // A later attempt has removed this folder, so the command may have made only part of it again.
  const auto generations = newest_first(own_.parent_path());
  if (generations.empty() || generations.begin()->second.folder != own_) {
    throw Failure("InvalidState", "a later attempt of this owner has begun");
  }
  write_atomically(own_ / kCommitted, "");
}

}  // namespace runner
