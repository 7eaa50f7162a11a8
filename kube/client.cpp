#include "kube/client.hpp"

#include <nlohmann/json.hpp>
#include <utility>

#include "kube/detail/dispatcher.hpp"
#include "kube/detail/json.hpp"
#include "kube/detail/text.hpp"
#include "kube/event_loop.hpp"

namespace kube {
namespace {

BodyReceiver json_receiver(Reply<Json> reply) {
  auto body = std::make_shared<std::string>();
  return {.data = [body](std::string_view data) { *body += data; },
          .end =
              [body, reply = std::move(reply)](const Result<Done>& result) {
                if (!reply) return;
                if (!result.ok()) return reply(result.error());
                Json answer = body->empty() ? Json{} : detail::parse_json(*body);
                if (!answer.is_discarded()) return reply(std::move(answer));
                reply(Error{0, "BadAnswer",
                            "the answer is not JSON; check that the server is a Kubernetes API"});
              }};
}

}  // namespace

Client::Client(EventLoop& loop, const Config& config, ClientOptions options)
    : Client(loop, make_transport(loop, config.endpoint), make_credentials(loop, config.user),
             std::move(options)) {}

Client::Client(Loop& loop, std::unique_ptr<Transport> transport,
               std::unique_ptr<Credentials> credentials, ClientOptions options)
    : loop_(loop),
      dispatcher_(std::make_unique<detail::Dispatcher>(
          loop, std::move(transport), std::move(credentials), std::move(options))) {}

Client::~Client() = default;

Handle Client::get(const Path& path, Reply<Json> reply, const Query& query) {
  return send_to_object({"GET", path, query}, std::move(reply));
}

Handle Client::merge_patch(const Path& path, const Json& patch, Reply<Json> reply,
                           const Query& query) {
  return send_to_object({"PATCH", path, query, serialize(patch), "application/merge-patch+json"},
                        std::move(reply));
}

Handle Client::remove(const Path& path, const Json& options, Reply<Json> reply,
                      const Query& query) {
  if (options.is_null()) return send_to_object({"DELETE", path, query}, std::move(reply));
  // The server ignores the query of a DELETE that has a body, and would really delete.
  Json body = options;
  for (const auto& [name, value] : query) {
    if (name == "dryRun") body[name].push_back(value);
  }
  return send_to_object({"DELETE", path, query, serialize(body)}, std::move(reply));
}

Handle Client::create(const Path& path, const Json& object, Reply<Json> reply, const Query& query) {
  return send({"POST", path, query, serialize(object)}, std::move(reply));
}

Handle Client::send(Request request, Reply<Json> reply) {
  return dispatcher_->start(std::move(request), std::nullopt, json_receiver(std::move(reply)));
}

// Without a name, a DELETE would take the whole collection.
Handle Client::send_to_object(Request request, Reply<Json> reply) {
  if (!request.path.name.empty()) return send(std::move(request), std::move(reply));
  return dispatcher_->refuse({400, "BadRequest", "the object's name is empty"},
                             json_receiver(std::move(reply)).end);
}

Handle Client::stream(const Path& path, const Query& query, Duration silence,
                      BodyReceiver receiver) {
  return dispatcher_->start({"GET", path, query}, silence, std::move(receiver));
}

std::string serialize(const Json& body) {
  return body.dump(-1, ' ', false, Json::error_handler_t::replace);
}

Version version_of(const Json& object) {
  const std::string text = detail::text_of(detail::member(object, "metadata"), "resourceVersion");
  return detail::parse_number<Version>(text).value_or(0);
}

}  // namespace kube
