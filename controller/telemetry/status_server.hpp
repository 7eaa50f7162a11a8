#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>

#include "kube/loop.hpp"

struct mg_connection;
struct mg_context;

namespace taskworker {

// Serves probes and metrics over HTTP. Each page is made on the loop, so it needs no lock, and a
// loop that is stuck fails its probe.
class StatusServer {
 public:
  struct Page {
    int status = 200;
    std::string text;
  };
  using Routes = std::map<std::string, std::function<Page()>, std::less<>>;

  // `address` is HOST:PORT, or :PORT for all addresses. Throws if it cannot listen there. The loop
  // must not run once the server has been destroyed.
  StatusServer(kube::Loop& loop, const std::string& address, Routes routes);

  [[nodiscard]] int port() const;

 private:
  static int serve(mg_connection* connection);
  [[nodiscard]] Page page_at(std::string_view path) const;

  kube::Loop& loop_;
  Routes routes_;
  std::unique_ptr<mg_context, void (*)(mg_context*)> server_;
};

}  // namespace taskworker
