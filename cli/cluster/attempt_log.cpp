#include "cli/cluster/attempt_log.hpp"

#include <iostream>
#include <utility>

#include "cli/output/terminal.hpp"

namespace taskworker::cli {
namespace {

constexpr kube::Duration kPauseBetweenStreams{1'000};
// A quiet worker looks like a dead connection. Opening another costs little.
constexpr kube::Duration kLongestLogSilence{300'000};
// How long a stream may go quiet once its worker has ended, as it will if the node is dead.
constexpr kube::Duration kLastWordsPatience{5'000};
constexpr std::size_t kLongestHeldLine = 64 << 10;

}  // namespace

AttemptLog::AttemptLog(Session& session, const Ref& task, const Attempt& attempt,
                       std::string container)
    : session_(session),
      path_{"v1", "pods", task.ns, attempt.pod_name, "log"},
      container_(std::move(container)),
      to_terminal_(output_is_terminal()),
      pause_(session, kube::Duration::zero()),
      quiet_(session, std::nullopt) {}

bool AttemptLog::advance(bool ended) {
  if (finished_) return true;
  if (ended && !std::exchange(ended_, true)) quiet_.reset(kLastWordsPatience);
  // An open stream is given its time, because it can still drain the log of a deleted pod.
  if (stream_ && !last_stream_ && quiet_.expired()) stream_ = {};
  if (!stream_ && (ended_ || pause_.expired())) open(ended_);
  return false;
}

void AttemptLog::open(bool last) {
  last_stream_ = last;
  kube::Query query{{"container", container_}, {"timestamps", "true"}};
  if (!last) query.emplace_back("follow", "true");
  if (const auto since = cursor_.rewind()) query.emplace_back("sinceTime", format_instant(*since));
  stream_ = session_.client().stream(
      path_, query, last ? session_.request_timeout() : kLongestLogSilence,
      {.data = [this](std::string_view piece) { on_data(piece); },
       .end = [this](const kube::Result<kube::Done>& result) { on_end(result); }});
}

void AttemptLog::on_data(std::string_view piece) {
  const std::string text = cursor_.take(piece);
  if (!text.empty()) reached_end_ = false;
  write(text);
  if (ended_) quiet_.reset(kLastWordsPatience);
  if (std::cout) return;
  problem_ = "standard output is closed";
  finish();
}

void AttemptLog::on_end(const kube::Result<kube::Done>& result) {
  if (result.ok()) {
    reached_end_ = true;
    if (last_stream_) return finish();
  } else if (const kube::Error& error = result.error();
             last_stream_ || error.not_found() || error.forbidden()) {
    if (!reached_end_) {
      problem_ = error.not_found() ? "its pod has been deleted" : session_.explain(error);
    }
    return finish();
  }
  stream_ = {};
  pause_.reset(kPauseBetweenStreams);
  session_.wake();
}

void AttemptLog::write(std::string_view text) {
  if (!to_terminal_) {
    std::cout << text << std::flush;
    return;
  }
  unwritten_ += text;
  const std::size_t whole = finished_ || unwritten_.size() > kLongestHeldLine
                                ? unwritten_.size()
                                : unwritten_.find_last_of("\n\r") + 1;
  std::cout << tame_for_terminal(std::string_view(unwritten_).substr(0, whole)) << std::flush;
  unwritten_.erase(0, whole);
}

void AttemptLog::finish() {
  finished_ = true;
  write("");
  stream_ = {};
  session_.wake();
}

}  // namespace taskworker::cli
