#include "controller/telemetry/status_server.hpp"

#include <civetweb.h>
#include <fmt/core.h>

#include <array>
#include <future>
#include <stdexcept>

namespace taskworker {
namespace {

constexpr std::chrono::seconds kPatienceWithLoop{5};

// In civetweb's words. "+PORT" takes IPv6 as well, and fails on a host that has none.
std::vector<std::string> ways_to_listen(const std::string& address) {
  if (!address.starts_with(':')) return {address};
  return {"+" + address.substr(1), address.substr(1)};
}

}  // namespace

StatusServer::StatusServer(kube::Loop& loop, const std::string& address, Routes routes)
    : loop_(loop), routes_(std::move(routes)), server_(nullptr, mg_stop) {
  mg_callbacks callbacks{};
  callbacks.begin_request = serve;
  for (const std::string& ports : ways_to_listen(address)) {
    std::array<const char*, 7> options{"listening_ports",    ports.c_str(), "num_threads", "8",
                                       "request_timeout_ms", "2000",        nullptr};
    server_.reset(mg_start(&callbacks, this, options.data()));
    if (server_) return;
  }
  throw std::runtime_error(fmt::format(
      "--listen: cannot listen on {}; use a free port, and an address of this machine", address));
}

int StatusServer::port() const {
  mg_server_port listening{};
  mg_get_server_ports(server_.get(), 1, &listening);
  return listening.port;
}

int StatusServer::serve(mg_connection* connection) {
  const mg_request_info& request = *mg_get_request_info(connection);
  const auto& self = *static_cast<const StatusServer*>(request.user_data);
  const Page page = std::string_view(request.request_method) == "GET"
                        ? self.page_at(request.local_uri ? request.local_uri : "")
                        : Page{405, "use GET\n"};
  const std::string answer = fmt::format(
      "HTTP/1.1 {} {}\r\nContent-Type: text/plain; version=0.0.4; charset=utf-8\r\n"
      "Content-Length: {}\r\nConnection: close\r\n\r\n{}",
      page.status, mg_get_response_code_text(connection, page.status), page.text.size(), page.text);
  mg_write(connection, answer.data(), answer.size());
  return page.status;
}

StatusServer::Page StatusServer::page_at(std::string_view path) const {
  const auto route = routes_.find(path);
  if (route == routes_.end()) return {404, "no such page\n"};
  const auto task = std::make_shared<std::packaged_task<Page()>>(route->second);
  std::future<Page> page = task->get_future();
  loop_.post([task] { (*task)(); });
  if (page.wait_for(kPatienceWithLoop) == std::future_status::ready) return page.get();
  return {503, "the event loop is stuck\n"};
}

}  // namespace taskworker
