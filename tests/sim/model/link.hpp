#pragma once

#include <array>
#include <list>
#include <map>
#include <optional>

#include "tests/sim/model/stream.hpp"

namespace taskworker::sim {

enum class Topic {
  Nodes,
  Neighbours,
  Storage,
  Inventories,
  Reports,
  Devices,
  Tasks,
  Pods,
  Tombstones,
  Attestations,
  Lease
};
inline constexpr int kTopics = 11;

// What becomes of one request.
struct Fate {
  std::optional<Duration> lands_after;  // Never, if it is lost.
  Duration answered_after{};            // From sending. With `error`, it may precede the landing.
  std::optional<kube::Error> error;     // In place of the real answer.

  static Fate served(Duration out, Duration back) { return {out, out + back}; }
  static Fate timed_out(Duration after, std::optional<Duration> lands_after) {
    return {lands_after, after, kube::Error{0, "", "timed out"}};
  }
};

// The network between one replica and the API server.
class Link {
 public:
  Link(Stage& stage, ReplicaLoop& loop) : stage_(stage), loop_(loop) {}

  // Runs `serve` when the request lands, which it may do after the replica has died.
  template <class T>
  Handle call(std::string_view verb, const std::string& subject, std::function<Result<T>()> serve,
              Reply<T> reply) {
    auto result = std::make_shared<Result<T>>(kube::Error{});
    return send(
        verb, subject,
        [result, serve = std::move(serve)] {
          *result = serve();
          return result->ok() ? 200 : result->error().code;
        },
        [result, reply = std::move(reply)](const std::optional<kube::Error>& error) {
          reply(error ? Result<T>(*error) : std::move(*result));
        });
  }

  template <class T>
  Handle watch(Topic topic, Table<T>& table, const Feed<T>& feed) {
    Stream& stream = open(topic, source_of(table, feed));
    table.listen([&stream](const auto&) { stream.pump(); });
    return Handle([&stream] { stream.close(); });
  }

  // Decides the fate of the next request with this verb.
  void doom(std::string_view verb, Fate fate) { doomed_[verb] = std::move(fate); }
  // For a while, each request goes wrong with this probability.
  void degrade(double probability, Duration length);
  // For a while, nothing gets through.
  void cut(Duration length);
  // The same for the Lease alone, so that a deposed leader works on.
  void cut_lease(Duration length);

  void stall(Topic topic, Duration length);
  void relist(Topic topic);
  void replay(Topic topic, std::size_t count);

  // When the last fault so far ends.
  [[nodiscard]] Instant troubled_until() const { return troubled_until_; }
  // Those for the Lease aside.
  [[nodiscard]] int requests() const { return requests_; }

 private:
  using Answer = std::function<void(const std::optional<kube::Error>&)>;

  Handle send(std::string_view verb, const std::string& subject, std::function<int()> serve,
              Answer answer);
  Fate fate_of(std::string_view verb, bool for_lease);
  Fate mishap();
  Stream& open(Topic topic, Stream::Source source);
  Instant trouble_for(Duration length);

  Stage& stage_;
  ReplicaLoop& loop_;
  std::list<std::pair<Topic, Stream>> streams_;
  std::array<Instant, kTopics> stalled_until_{};
  std::map<std::string_view, Fate> doomed_;
  double mishap_probability_ = 0;
  Instant degraded_until_;
  Instant cut_until_;
  Instant lease_cut_until_;
  Instant troubled_until_;
  int requests_ = 0;
};

}  // namespace taskworker::sim
