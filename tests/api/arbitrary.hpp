// Random records, within the limits that the schemas state.
#pragma once

#include <rapidcheck.h>

#include <array>
#include <cstdlib>
#include <functional>

#include "api/limits.hpp"
#include "core/model/names.hpp"
#include "core/model/node_report.hpp"

namespace taskworker::api::test {

// Seeded, unless RC_PARAMS says otherwise.
inline bool always(const std::function<void()>& property) {
  setenv("RC_PARAMS", "seed=7 max_success=100", /*overwrite=*/0);
  return rc::check(property);
}

// Everything is drawn through this one generator, because each further type is slow to compile.
inline int below(int limit) {
  return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange(0, limit));
}

template <class Make>
auto maybe(Make make) {
  return below(2) == 0 ? std::nullopt : std::optional(make());
}

template <class Enum>
Enum any_enum() {
  return static_cast<Enum>(below(static_cast<int>(kNames<Enum>.size())));
}

inline std::string any_text(std::size_t limit) {
  const std::array<std::string, 5> samples{"", "Word", "<a href=\"x\">&\\\n\t\x1b", "é\u2028🙂",
                                           std::string("a\0b", 3)};
  if (below(8) < 7) return samples.at(below(samples.size()));
  std::string longest;
  for (std::size_t count = 0; count < limit; ++count) longest += "é";
  return longest;
}

inline Explanation any_explanation() { return {any_text(kMaxReason), any_text(kMaxMessage)}; }
inline Time any_time() { return Time(Seconds(below(3) * std::int64_t{1'700'000'001})); }
inline std::int64_t any_amount() { return below(3) * (kMaxAmount / 2); }

inline rv1::IdSet any_ids() {
  constexpr std::array kSets{"", "0", "1-3,7", "0-2147483647"};
  return rv1::IdSet::parse(kSets.at(below(kSets.size())));
}

inline Grant any_grant() {
  constexpr std::array kNodes{"", "n1", "ip-10-0-0-7.ec2.internal"};
  Grant grant{kNodes.at(below(kNodes.size())),
              below(2) * rv1::kMaxId,
              any_ids(),
              any_ids(),
              {any_amount(), any_amount(), any_amount(), any_amount()},
              any_enum<Binding>(),
              std::vector<Device>(below(3), {below(2) * rv1::kMaxId, any_text(kMaxId)})};
  grant.agent = any_text(kMaxId);
  return grant;
}

inline Machine any_machine() {
  return {any_text(kMaxId), any_text(kMaxId), below(2) * ~Version{0}};
}

inline Assignment any_assignment() {
  return {{"team", "round.3", Uid("uid")},
          1 + below(200),
          any_text(kMaxName),
          any_grant(),
          any_machine(),
          below(kMaxNodes)};
}

inline StagedResult any_result() {
  return {"taskworker-v1/tasks/a/b-1/output", any_amount() + 1,
          std::string(64, below(2) ? 'a' : '0')};
}

inline GpuUse any_use() { return {below(101), below(2) * 81'920}; }

inline Attempt any_attempt() {
  Attempt attempt{below(200),
                  below(kMaxNodes),
                  any_text(kMaxName),
                  Uid(any_text(kMaxId)),
                  any_grant(),
                  any_machine(),
                  below(2) == 0,
                  any_time(),
                  maybe(any_time),
                  maybe(any_time),
                  maybe([] { return Exit{below(3) - 1, below(2) * 9, any_text(kMaxReason)}; }),
                  {maybe(any_result), any_text(kMaxReason)},
                  maybe([] { return Stop{any_enum<Reason>(), any_text(kMaxMessage), any_time()}; }),
                  maybe(any_explanation),
                  maybe([] {
                    return Evidence{any_enum<Evidence::Kind>(), any_text(kMaxMessage),
                                    any_text(kMaxName), any_time()};
                  }),
                  any_text(kMaxReason)};
  attempt.fenced_at = maybe(any_time);
  attempt.freed_at = maybe(any_time);
  attempt.gpu_uuids.assign(below(3), any_text(kMaxId));
  attempt.use = maybe(any_use);
  return attempt;
}

inline NodeReport any_node_report() {
  NodeReport report{"n1", any_text(kMaxId), any_text(kMaxId), any_enum<NodeReport::State>()};
  report.gpus.assign(below(3), {any_text(kMaxId), 3, any_text(kMaxId), 15'360, any_text(kMaxId)});
  const auto any_exit = [] {
    return Container{.state = Container::State::Terminated,
                     .reason = any_text(kMaxId),
                     .exit_code = below(256),
                     .finished_at = maybe(any_time),
                     .report = {maybe(any_result)}};
  };
  report.workers.assign(below(3), {Uid("pod"),
                                   below(2) == 0,
                                   any_text(kMaxId),
                                   {any_text(kMaxId)},
                                   any_text(kMaxId),
                                   maybe(any_exit),
                                   maybe(any_use),
                                   below(2) == 0,
                                   below(2) == 0});
  return report;
}

inline TaskStatus any_status() {
  TaskStatus status{.phase = any_enum<Phase>(),
                    .why = any_explanation(),
                    .spec_hash = any_text(kMaxHash),
                    .requested_gpus = below(kMaxGpus + 1),
                    .allocation = maybe([] { return Allocation{any_grant(), any_time()}; }),
                    .reservation = maybe([] { return Reservation{any_grant(), maybe(any_time)}; }),
                    .reservation_ended_at = maybe(any_time),
                    .result = maybe(any_result),
                    .gpu_seconds = any_amount(),
                    .finished_at = maybe(any_time),
                    .receipt_at = maybe(any_time)};
  if (status.allocation && below(2) == 0) {
    status.allocation->peers = {{"peer", status.allocation->grant.rank ^ 1U, any_grant().gpus}};
  }
  for (int type = below(kNames<Condition::Type>.size() + 1); type-- > 0;) {
    status.conditions.push_back({static_cast<Condition::Type>(type), any_enum<Condition::Status>(),
                                 any_explanation(), any_time()});
  }
  status.preempted.assign(below(3), "team/long");
  status.preemption = maybe(
      [] { return Preemption{{"team", "round", Uid("uid")}, {"n1"}, any_time(), below(1000)}; });
  for (int count = below(4); count > 0; --count) status.attempts.push_back(any_attempt());
  return status;
}

}  // namespace taskworker::api::test
