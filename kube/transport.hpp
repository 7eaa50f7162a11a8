#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "kube/config.hpp"
#include "kube/loop.hpp"
#include "kube/result.hpp"

namespace kube {

class EventLoop;

// Names are in lower case.
using HttpHeaders = std::map<std::string, std::string>;

struct HttpRequest {
  std::string method;
  std::string target;  // The escaped path and query, below the endpoint's own prefix.
  HttpHeaders headers;
  std::string body;
  std::optional<ClientCertificate> certificate;
  bool streamed = false;  // As for a watch. Otherwise the answer may be held back until its end.
};

// Called on the loop, in this order, and never from inside `Transport::send`.
struct HttpReceiver {
  std::function<void(int status, const HttpHeaders&)> head;
  std::function<void(std::string_view)> data;  // The body as it arrives, cut anywhere.
  // Once, also with no head before it. An error has code 0: the answer is missing or cut short.
  std::function<void(Result<Done>)> end;
};

// HTTP to one endpoint. Requests run concurrently on connections that are kept alive. A transport
// sends only a GET twice, follows no redirect and takes no proxy from the environment. It sets no
// deadline: a caller that tires of waiting destroys the handle.
class Transport {
 public:
  virtual ~Transport() = default;

  // Destroying the handle, or the transport, abandons the request. Its connection may be dead, so
  // it gets no new requests, and closes once those that share it have ended.
  virtual Handle send(HttpRequest request, HttpReceiver receiver) = 0;
};

// The transport that this program links. `loop` must outlive it. Throws ConfigError for an endpoint
// that it cannot serve.
std::unique_ptr<Transport> make_transport(EventLoop& loop, const Endpoint& endpoint);

// "cpprest" or "curl".
std::string_view transport_name();

}  // namespace kube
