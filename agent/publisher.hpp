#pragma once

#include <functional>
#include <optional>
#include <string>

#include "core/model/node_report.hpp"
#include "core/model/signal.hpp"
#include "kube/backoff.hpp"
#include "kube/client.hpp"

namespace taskworker::agent {

// Keeps the node's NodeReport up to date, with one write at a time and only for news.
class Publisher {
 public:
  Publisher(kube::Client& client, const std::string& node);

  void publish(const NodeReport& report);
  // The report goes with its Node. Empty while there is none.
  void set_owner(Uid node);

  [[nodiscard]] bool has_news() const;

  Signal<> written;
  Signal<const std::string&> repaired;  // An administrator says so of the GPU with this UUID.

 private:
  struct Stored {
    NodeReport report;
    Version version = 0;
    Uid owner;
    std::string repaired;
  };

  static Stored decode(const kube::Json& object);
  void see(Stored stored);
  void write();

  kube::Client& client_;
  Uid owner_;
  std::optional<NodeReport> wanted_;
  std::optional<Stored> stored_;
  bool listed_ = false;
  kube::Backoff backoff_{kube::Duration(100), kube::Duration(5000)};
  kube::Handle writing_;
  kube::Handle watch_;
};

}  // namespace taskworker::agent
