#pragma once

#include <optional>
#include <string>

#include "cli/cluster/session.hpp"
#include "cli/output/log_text.hpp"
#include "core/model/attempt.hpp"

namespace taskworker::cli {

// Copies one worker's log to standard output while the session waits. A stream that breaks, as when
// the API server or the kubelet restarts, goes on where it stopped.
class AttemptLog {
 public:
  AttemptLog(Session& session, const Ref& task, const Attempt& attempt, std::string container);

  // Call it after every wake. With `ended`, no more will be written, or none is wanted, so it reads
  // what there is and returns true.
  bool advance(bool ended);

  // Why some of the log may be missing.
  [[nodiscard]] const std::optional<std::string>& problem() const { return problem_; }

 private:
  void open(bool last);
  void on_data(std::string_view piece);
  void on_end(const kube::Result<kube::Done>& result);
  void write(std::string_view text);
  void finish();

  Session& session_;
  kube::Path path_;
  std::string container_;
  bool to_terminal_;

  LogCursor cursor_;
  std::string unwritten_;  // For a terminal, which gets whole lines so that they can be tamed.
  bool ended_ = false;
  bool last_stream_ = false;
  bool reached_end_ = false;  // The latest stream that worked ended of its own accord.
  bool finished_ = false;
  std::optional<std::string> problem_;

  Timer pause_;
  Timer quiet_;
  kube::Handle stream_;
};

}  // namespace taskworker::cli
