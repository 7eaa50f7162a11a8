// The Transport on libcurl. It runs on the loop's own thread, and speaks HTTP/2 where it can.

#include "kube/transport.hpp"

#include "kube/curl/pool.hpp"

namespace kube {
namespace {

// TlsSettings checks the server, and it only knows how to set up OpenSSL.
void initialize_curl() {
  static const CURLcode code = curl_global_init(CURL_GLOBAL_DEFAULT);
  const char* tls = curl_version_info(CURLVERSION_NOW)->ssl_version;
  if (code != CURLE_OK || tls == nullptr || !std::string_view(tls).starts_with("OpenSSL/")) {
    throw ConfigError("libcurl does not start with OpenSSL; install its OpenSSL flavour");
  }
}

class CurlTransport final : public Transport {
 public:
  CurlTransport(EventLoop& loop, const Endpoint& endpoint)
      : loop_(loop),
        endpoint_(endpoint),
        relay_(std::make_shared<detail::Relay>(loop)),
        destination_(std::make_shared<curl::Destination>(endpoint, std::nullopt)) {}

  ~CurlTransport() override { relay_->close(); }

  Handle send(HttpRequest request, HttpReceiver receiver) override {
    try {
      use_certificate(request.certificate);
    } catch (const ConfigError& error) {
      const auto id = relay_->open(std::move(receiver), [](auto) {});
      relay_->pass(id, {.end = Error{0, "Credentials", error.what()}});
      return relay_->handle_for(id);
    }
    auto& current = request.streamed ? streams_ : requests_;
    if (!current || current->may_be_dead()) {
      current = std::make_shared<curl::Pool>(loop_, relay_, destination_);
    }
    // Through this callback, each open request keeps its pool.
    const auto abandon = [&current, pool = current](curl::Pool::Id abandoned) {
      pool->remove(abandoned);
      if (current == pool) current = nullptr;
    };
    const auto id = relay_->open(std::move(receiver), abandon);
    current->start(id, std::move(request));
    return relay_->handle_for(id);
  }

 private:
  // A connection keeps the certificate that it was opened with, so a new one needs new connections.
  void use_certificate(const std::optional<ClientCertificate>& certificate) {
    if (destination_->certificate == certificate) return;
    destination_ = std::make_shared<curl::Destination>(endpoint_, certificate);
    requests_ = streams_ = nullptr;
  }

  EventLoop& loop_;
  Endpoint endpoint_;
  std::shared_ptr<detail::Relay> relay_;
  std::shared_ptr<curl::Destination> destination_;
  // Apart, because libcurl visits every transfer of a connection whenever anything arrives on it,
  // and so that a Lease's renewal never waits behind a large list.
  std::shared_ptr<curl::Pool> requests_;
  std::shared_ptr<curl::Pool> streams_;
};

}  // namespace

std::unique_ptr<Transport> make_transport(EventLoop& loop, const Endpoint& endpoint) {
  initialize_curl();
  return std::make_unique<CurlTransport>(loop, endpoint);
}

std::string_view transport_name() { return "curl"; }

}  // namespace kube
