#pragma once

#include <functional>
#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>

#include "kube/config.hpp"
#include "kube/credentials.hpp"
#include "kube/loop.hpp"
#include "kube/path.hpp"
#include "kube/result.hpp"
#include "kube/transport.hpp"

namespace kube {

namespace detail {
class Dispatcher;
}

using Json = nlohmann::json;

// One request as it went over the wire. A repeated request makes several.
struct Exchange {
  std::string_view verb;  // As in RBAC: get, list, watch, create, update, patch or delete.
  std::string resource;   // As in RBAC: "pods", "pods/status".
  int status = 0;         // 0 if no answer came.
  std::chrono::duration<double> took{};  // Until the answer began.
};

struct ClientOptions {
  std::string user_agent = "kube-client";  // Also the default field manager.
  // From the call to the reply, waits included. Then the error has code 0 and reason "Timeout".
  Duration timeout{30'000};
  // Further requests wait their turn, which bounds the connections. Streams do not count.
  int max_in_flight = 32;
  std::function<void(const Exchange&)> observe;
};

// Any request, for what the named members of Client do not cover.
struct Request {
  std::string method;
  Path path;
  Query query;
  std::string body;
  std::string content_type = "application/json";
  bool urgent = false;         // Skips the wait for `max_in_flight`, as a Lease's renewal must.
  bool metadata_only = false;  // The answer may leave out all else, which both sides then skip.
};

// Receives the body of a successful answer as it arrives, then its end.
struct BodyReceiver {
  std::function<void(std::string_view)> data;
  Reply<Done> end;
};

// Requests to the API server. They run concurrently, so two may take effect in either order.
//
// A request is sent again only when the server has said that it did not act: after a 429, as late
// as Retry-After asks, and after a 401, if there is a new credential.
//
// Destroying a handle drops the reply. A read is then abandoned, while a write goes on to its end.
// Destroying the client abandons everything, and handles may outlive it. `reply` may be nullptr.
class Client {
 public:
  // `loop` must outlive the client. Throws ConfigError.
  Client(EventLoop& loop, const Config& config, ClientOptions options = {});
  Client(Loop& loop, std::unique_ptr<Transport> transport, std::unique_ptr<Credentials> credentials,
         ClientOptions options = {});
  ~Client();

  // These name one object, and refuse a path with no name. `get` is linearizable.
  Handle get(const Path& path, Reply<Json> reply, const Query& query = {});
  Handle merge_patch(const Path& path, const Json& patch, Reply<Json> reply,
                     const Query& query = {});
  // `options` is a DeleteOptions, such as {"preconditions": {"uid": ...}}, or null.
  Handle remove(const Path& path, const Json& options, Reply<Json> reply, const Query& query = {});

  // `path` is a collection, or a subresource that takes a POST.
  Handle create(const Path& path, const Json& object, Reply<Json> reply, const Query& query = {});

  Handle send(Request request, Reply<Json> reply);

  // A GET for watches, logs and large lists. It may last any time, but fails with reason "Timeout"
  // once nothing has arrived for `silence`.
  Handle stream(const Path& path, const Query& query, Duration silence, BodyReceiver receiver);

  [[nodiscard]] Loop& loop() const { return loop_; }

 private:
  Handle send_to_object(Request request, Reply<Json> reply);

  Loop& loop_;
  std::unique_ptr<detail::Dispatcher> dispatcher_;
};

// A request's body. Text that is not UTF-8, such as a message cut in mid-character, is mended.
std::string serialize(const Json& body);

// The `metadata.resourceVersion` of an object or a list, or 0 if it has none.
Version version_of(const Json& object);

}  // namespace kube
