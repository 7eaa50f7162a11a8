#include "runner/attempt.hpp"

#include <fcntl.h>

#include <cstdio>
#include <cstdlib>
#include <optional>

#include "runner/checkpoint.hpp"
#include "runner/failure.hpp"
#include "runner/files.hpp"
#include "runner/lineage.hpp"
#include "runner/result.hpp"
#include "runner/supervisor.hpp"

namespace runner {
namespace {

constexpr char kLayout[] = "taskworker-v1";
constexpr char kManifest[] = "manifest.json";
constexpr char kDone[] = "done";  // All that is kept of a member other than 0.

std::string report_of(const std::string& reason, const char* sentence) {
  std::fprintf(stderr, "taskworker-run: nothing is staged: %s\n", sentence);
  return R"({"taskworker":1,"error":")" + reason + R"("})";
}

std::string reason_for(const std::error_code& error) {
  if (error == std::errc::no_space_on_device || error.value() == EDQUOT) return "VolumeFull";
  const bool denied =
      error == std::errc::permission_denied || error == std::errc::read_only_file_system;
  return denied ? "VolumeNotWritable" : "VolumeError";
}

class Attempt {
 public:
  explicit Attempt(const Options& options)
      : options_(options),
        volume_(fs::absolute(options.volume)),
        folder_(fs::path(kLayout) / "tasks" / options.task /
                (options.uid + "-" + options.attempt +
                 (options.member.empty() ? "" : "-" + options.member))),
        owner_folder_(fs::path(kLayout) / "owners" / options.owner) {}
  Attempt(const Attempt&) = delete;
  Attempt& operator=(const Attempt&) = delete;

  // What was not staged would fill the volume. A manifest is there if only its last sync failed.
  ~Attempt() {
    if (!unstaged_ || !leads_to_folder(volume_, folder_)) return;
    std::error_code ignored;
    for (const char* name : {kManifest, "output", "previous", "state"}) {
      fs::remove_all(volume_ / folder_ / name, ignored);
    }
  }

  // Fills in `outcome` as far as it gets.
  void run(Outcome& outcome) {
    const Supervisor supervisor;
    // Making the folder is the record that the attempt has begun.
    if (!make_folder(enter(volume_, folder_.parent_path()) / folder_.filename())) {
      outcome = {0, earlier_manifest()};
      return;
    }
    if (overtaken()) throw Failure("AlreadyRan", "a later attempt of this task has begun");
    unstaged_ = true;
    require_file_system(volume_ / folder_);
    const Checkpoint checkpoint(volume_, folder_.parent_path(), options_.uid, options_.attempt);
    prepare(checkpoint);
    const Ending ending = supervisor.run(options_.command, [&] { checkpoint.keep_synced(); });
    outcome.exit_code = ending.exit_code;
    checkpoint.sync();  // It stays after a success too, which can tie with a stop.
    if (ending.exit_code != 0) return;
    if (ending.interrupted) {
      throw Failure("Interrupted", "the command was asked to stop, so its output may be partial");
    }
    if (!options_.member.empty()) return write_atomically(enter(volume_, folder_) / kDone, "");
    outcome.report = stage();
    unstaged_ = false;
  }

 private:
  // The kubelet starts a container again if its runtime has lost it.
  [[nodiscard]] std::string earlier_manifest() const {
    const fs::path manifest = enter(volume_, folder_) / kManifest;
    if (!options_.member.empty() && present(manifest.parent_path() / kDone)) return "";
    if (!present(manifest)) {
      throw Failure("AlreadyRan", "this attempt has begun before, and is not run twice");
    }
    std::string text(4096, '\0');
    text.resize(File(manifest, O_RDONLY | O_NONBLOCK).read(text.data(), text.size()));
    return text;
  }

  // Only after a false attestation. It would then replace its retry's state with its own.
  [[nodiscard]] bool overtaken() const {
    const std::string prefix = options_.uid + "-";
    const auto number = [](const char* digits) { return std::strtoull(digits, nullptr, 10); };
    for (const auto& entry : fs::directory_iterator(volume_ / folder_.parent_path())) {
      const std::string name = entry.path().filename().string();
      if (name.starts_with(prefix) &&
          number(name.c_str() + prefix.size()) > number(options_.attempt.c_str())) {
        return true;
      }
    }
    return false;
  }

  void prepare(const Checkpoint& checkpoint) {
    const auto set = [](const char* name, const fs::path& path) { setenv(name, path.c_str(), 1); };
    set("TASKWORKER_INPUT", volume_ / folder_.parent_path() / "input");
    set("TASKWORKER_OUTPUT", volume_ / folder_ / "output");
    set("TASKWORKER_CHECKPOINT", checkpoint.path());
    if (options_.owner.empty()) return;
    if (!options_.member.empty()) {
      const fs::path folder = volume_ / folder_;
      copy_last_state(volume_, owner_folder_, options_.uid, options_.failed, folder / "previous");
      set("TASKWORKER_STATE_IN", folder / "previous");
      return set("TASKWORKER_STATE_OUT", folder / "state");
    }
    lineage_.emplace(volume_, owner_folder_, options_.uid, options_.failed);
    lineage_->copy_in();
    set("TASKWORKER_STATE_IN", lineage_->state_in());
    set("TASKWORKER_STATE_OUT", lineage_->state_out());
  }

  std::string stage() {
    // The command could have put a link in place of any folder on the way.
    const fs::path folder = enter(volume_, folder_);
    const Digest digest = seal(folder / "output");
    if (lineage_) lineage_->commit();
    std::string manifest = R"({"taskworker":1,"path":")" + (folder_ / "output").string() +
                           R"(","size":)" + std::to_string(digest.size) + R"(,"sha256":")" +
                           digest.sha256 + "\"}\n";
    write_atomically(folder / kManifest, manifest);
    if (lineage_) lineage_->keep();
    return manifest;
  }

  const Options& options_;
  fs::path volume_;
  fs::path folder_;  // These two are relative to the volume.
  fs::path owner_folder_;
  std::optional<Lineage> lineage_;
  bool unstaged_ = false;
};

}  // namespace

Outcome run_attempt(const Options& options) {
  Outcome outcome;
  try {
    Attempt(options).run(outcome);
  } catch (const Failure& failure) {
    outcome.report = report_of(failure.reason(), failure.what());
  } catch (const std::system_error& error) {
    outcome.report = report_of(reason_for(error.code()), error.what());
  }
  return outcome;
}

}  // namespace runner
