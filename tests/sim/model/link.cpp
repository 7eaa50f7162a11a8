#include "tests/sim/model/link.hpp"

namespace taskworker::sim {

Handle Link::send(std::string_view verb, const std::string& subject, std::function<int()> serve,
                  Answer answer) {
  const bool for_lease = verb.ends_with("lease");
  if (!for_lease) ++requests_;
  const Fate fate = fate_of(verb, for_lease);
  if (fate.error || fate.answered_after > 100ms) {
    trouble_for(std::max(fate.answered_after, fate.lands_after.value_or(0ms)));
    stage_.journal.note(
        loop_.name(), "{} {}: will land {}, and {} in {} ms", verb, subject,
        fate.lands_after ? fmt::format("in {} ms", fate.lands_after->count()) : "never",
        fate.error ? "fail" : "be answered", fate.answered_after.count());
  }
  if (fate.lands_after) {
    stage_.clock.after(*fate.lands_after, [=, this, serve = std::move(serve)] {
      const int code = serve();
      if (!for_lease) stage_.journal.note(loop_.name(), "{} {}: {}", verb, subject, code);
    });
  }
  return loop_.after(fate.answered_after,
                     [answer = std::move(answer), error = fate.error] { answer(error); });
}

Fate Link::fate_of(std::string_view verb, bool for_lease) {
  if (const auto doomed = doomed_.extract(verb)) return doomed.mapped();
  Dice& dice = stage_.dice;
  const Instant now = loop_.now();
  if (now < cut_until_ || (for_lease && now < lease_cut_until_)) {
    return Fate::timed_out(dice.between(1s, 10s), std::nullopt);
  }
  if (now < degraded_until_ && dice.chance(mishap_probability_)) return mishap();
  const Duration out = dice.between(1ms, 10ms);
  return Fate::served(out, dice.between(1ms, 10ms));
}

Fate Link::mishap() {
  Dice& dice = stage_.dice;
  Journal& journal = stage_.journal;
  const Duration patience = dice.between(200ms, 6s);
  switch (dice.between(0, 5)) {
    case 0: journal.count("request: lost"); return Fate::timed_out(patience, std::nullopt);
    case 1: journal.count("request: reply lost"); return Fate::timed_out(patience, 5ms);
    case 2: journal.count("request: slow"); return Fate::served(patience, 5ms);
    case 3: journal.count("request: slow reply"); return Fate::served(5ms, patience);
    case 4:
      journal.count("request: lands late");
      return Fate::timed_out(patience, patience + dice.between(1ms, 60s));
    default:
      journal.count("request: failed");
      return {std::nullopt, 5ms, kube::Error{503, "ServiceUnavailable", "unavailable"}};
  }
}

Stream& Link::open(Topic topic, Stream::Source source) {
  const Instant& stalled_until = stalled_until_.at(static_cast<std::size_t>(topic));
  Stream& stream =
      streams_.emplace_back(topic, Stream(loop_, stage_.dice, stalled_until, std::move(source)))
          .second;
  stream.relist();
  return stream;
}

Instant Link::trouble_for(Duration length) {
  const Instant end = loop_.now() + length;
  troubled_until_ = std::max(troubled_until_, end);
  return end;
}

void Link::degrade(double probability, Duration length) {
  mishap_probability_ = probability;
  degraded_until_ = trouble_for(length);
}

void Link::cut(Duration length) {
  cut_until_ = trouble_for(length);
  for (int topic = 0; topic < kTopics; ++topic) stall(static_cast<Topic>(topic), length);
}

void Link::cut_lease(Duration length) {
  lease_cut_until_ = trouble_for(length);
  stall(Topic::Lease, length);
}

void Link::stall(Topic topic, Duration length) {
  constexpr std::array<std::string_view, kTopics> kTopicNames{
      "nodes", "neighbours", "storage",    "inventories",  "reports",  "devices",
      "tasks", "pods",       "tombstones", "attestations", "the lease"};
  const auto index = static_cast<std::size_t>(topic);
  stage_.journal.note(loop_.name(), "hears nothing of {} for {} ms", kTopicNames.at(index),
                      length.count());
  stalled_until_.at(index) = std::max(stalled_until_.at(index), trouble_for(length));
}

void Link::relist(Topic topic) {
  for (auto& [its_topic, stream] : streams_) {
    if (its_topic == topic) stream.relist();
  }
}

void Link::replay(Topic topic, std::size_t count) {
  for (auto& [its_topic, stream] : streams_) {
    if (its_topic == topic) stream.replay(count);
  }
}

}  // namespace taskworker::sim
