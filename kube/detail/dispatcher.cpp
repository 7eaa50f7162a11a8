#include "kube/detail/dispatcher.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "kube/backoff.hpp"
#include "kube/detail/json.hpp"
#include "kube/detail/text.hpp"

namespace kube::detail {
namespace {

constexpr int kMostThrottledTries = 10;
constexpr std::size_t kLongestErrorBody = 1 << 20;
constexpr Duration kLongestRetryAfter = std::chrono::minutes{10};

bool fits_in_header(std::string_view token) {
  return std::ranges::all_of(token, [](char c) { return c >= ' ' && c <= '~'; });
}

Duration retry_after(const HttpHeaders& headers) {
  const auto header = headers.find("retry-after");
  if (header == headers.end()) return {};
  const std::chrono::seconds asked{parse_number<std::uint32_t>(header->second).value_or(0)};
  return std::min<Duration>(asked, kLongestRetryAfter);
}

std::string_view verb_of(const Request& request) {
  if (request.method == "POST") return "create";
  if (request.method == "PUT") return "update";
  if (request.method == "PATCH") return "patch";
  if (request.method == "DELETE") return "delete";
  if (!request.path.name.empty()) return "get";
  const auto watches = [](const auto& parameter) { return parameter.first == "watch"; };
  return std::ranges::any_of(request.query, watches) ? "watch" : "list";
}

}  // namespace

// Callbacks hold a plain reference to their call, which owns their handles.
struct Dispatcher::Call {
  [[nodiscard]] bool succeeded() const { return status >= 200 && status < 300; }

  Id id = 0;
  HttpRequest request;
  std::shared_ptr<BodyReceiver> receiver;  // Null once nobody listens.
  std::optional<Duration> silence;
  Instant deadline;
  const char* waits_for = "earlier requests";
  bool has_turn = false;

  Credential credential;
  bool credential_replaced = false;
  int throttled = 0;
  Backoff backoff;

  Exchange exchange;
  std::optional<Instant> unanswered_since;
  int status = 0;
  Duration retry_after{};
  std::string error_body;

  Handle step;
  Handle timer;
};

Dispatcher::Dispatcher(Loop& loop, std::unique_ptr<Transport> transport,
                       std::unique_ptr<Credentials> credentials, ClientOptions options)
    : loop_(loop),
      transport_(std::move(transport)),
      credentials_(std::move(credentials)),
      options_(std::move(options)) {}

Dispatcher::~Dispatcher() = default;

Handle Dispatcher::start(Request request, std::optional<Duration> silence, BodyReceiver receiver) {
  auto target = to_target(request.path, request.query);
  if (!target.ok()) return refuse(target.error(), std::move(receiver.end));

  Call& call = add(std::move(receiver));
  const Path& path = request.path;
  call.exchange = {verb_of(request),
                   path.resource + (path.subresource.empty() ? "" : "/") + path.subresource};
  call.request = {
      .method = std::move(request.method),
      .target = std::move(target.value()),
      .headers = {{"accept", "application/json, */*"}, {"user-agent", options_.user_agent}},
      .body = std::move(request.body),
      .streamed = silence.has_value()};
  if (!call.request.body.empty()) call.request.headers["content-type"] = request.content_type;
  if (request.metadata_only) {
    call.request.headers["accept"] =
        "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1, application/json";
  }
  call.silence = silence;
  call.deadline = loop_.now() + silence.value_or(options_.timeout);
  watch_deadline(call);
  if (silence || request.urgent) {
    authenticate(call);
  } else {
    waiting_.insert(call.id);
    admit_waiting();
  }
  return handle_for(call);
}

Handle Dispatcher::refuse(Error error, Reply<Done> end) {
  Call& call = add({.end = std::move(end)});
  call.step = loop_.after({}, [this, &call, error = std::move(error)] { finish(call, error); });
  return handle_for(call);
}

Dispatcher::Call& Dispatcher::add(BodyReceiver receiver) {
  Call& call = *(calls_[next_id_] = std::make_unique<Call>());
  call.id = next_id_++;
  call.receiver = std::make_shared<BodyReceiver>(std::move(receiver));
  return call;
}

Handle Dispatcher::handle_for(const Call& call) {
  return Handle([this, alive = lifetime_.observe(), id = call.id] {
    if (alive.expired()) return;
    const auto found = calls_.find(id);
    if (found == calls_.end()) return;
    const auto dropped = std::exchange(found->second->receiver, nullptr);
    if (found->second->request.method == "GET") remove(*found->second);
  });
}

void Dispatcher::admit_waiting() {
  while (!waiting_.empty() && in_flight_ < options_.max_in_flight) {
    Call& call = *calls_.at(waiting_.extract(waiting_.begin()).value());
    call.has_turn = true;
    ++in_flight_;
    authenticate(call);
  }
}

void Dispatcher::authenticate(Call& call, std::optional<Error> unauthorized) {
  call.waits_for = "credentials";
  call.step = credentials_->get([this, &call, unauthorized = std::move(unauthorized)](
                                    Result<Credential> credential) {
    if (!credential.ok()) return finish(call, credential.error());
    if (unauthorized && credential.value() == call.credential) return finish(call, *unauthorized);
    if (!fits_in_header(credential.value().token)) {
      return finish(call, Error{0, "Credentials",
                                "the token holds a line break or another character that no token "
                                "has; copy it again"});
    }
    call.credential = std::move(credential.value());
    transmit(call);
  });
}

void Dispatcher::transmit(Call& call) {
  HttpRequest request = call.request;
  request.certificate = call.credential.certificate;
  if (!call.credential.token.empty()) {
    request.headers["authorization"] = "Bearer " + call.credential.token;
  }
  call.waits_for = "the API server";
  call.unanswered_since = loop_.now();
  call.status = 0;
  call.error_body.clear();
  call.step = transport_->send(
      std::move(request),
      {.head = [this, &call](int status,
                             const HttpHeaders& headers) { on_head(call, status, headers); },
       .data = [this, &call](std::string_view data) { on_data(call, data); },
       .end = [this, &call](const Result<Done>& result) { on_end(call, result); }});
}

void Dispatcher::report(Call& call) const {
  const auto since = std::exchange(call.unanswered_since, std::nullopt);
  if (!since || !options_.observe) return;
  call.exchange.status = call.status;
  call.exchange.took = loop_.now() - *since;
  options_.observe(call.exchange);
}

void Dispatcher::on_head(Call& call, int status, const HttpHeaders& headers) {
  call.status = status;
  report(call);
  call.retry_after = retry_after(headers);
  if (call.silence) call.deadline = loop_.now() + *call.silence;
}

void Dispatcher::on_data(Call& call, std::string_view data) {
  if (call.silence) call.deadline = loop_.now() + *call.silence;
  if (!call.succeeded()) {
    if (call.error_body.size() < kLongestErrorBody) call.error_body += data;
  } else if (const auto receiver = call.receiver) {
    receiver->data(data);
  }
}

void Dispatcher::on_end(Call& call, const Result<Done>& result) {
  if (call.status == 0 || call.succeeded()) return finish(call, result);
  Error error = answer_error(call.status, call.error_body);
  if (error.code == 429) return on_throttled(call, std::move(error));
  if (error.code == 401 && !std::exchange(call.credential_replaced, true)) {
    credentials_->rejected(call.credential);
    return authenticate(call, std::move(error));
  }
  finish(call, std::move(error));
}

// The call keeps its turn while it waits, which slows the others down as the server wishes.
void Dispatcher::on_throttled(Call& call, Error error) {
  const Duration wait = call.retry_after + call.backoff.next(loop_);
  if (call.silence) call.deadline += wait;
  // Unlike a timeout, the 429 tells the caller that nothing was written.
  if (++call.throttled == kMostThrottledTries || loop_.now() + wait >= call.deadline) {
    return finish(call, std::move(error));
  }
  call.step = loop_.after(wait, [this, &call] { authenticate(call); });
}

// A stream moves its deadline often, so the timer catches up only when it fires.
void Dispatcher::watch_deadline(Call& call) {
  call.timer = loop_.after(call.deadline - loop_.now(), [this, &call] {
    if (loop_.now() < call.deadline) return watch_deadline(call);
    const std::chrono::duration<double> limit = call.silence.value_or(options_.timeout);
    finish(call, Error{0, "Timeout",
                       fmt::format("gave up after {:g} s, waiting for {}", limit.count(),
                                   call.waits_for)});
  });
}

void Dispatcher::finish(Call& call, Result<Done> result) {
  report(call);
  const auto receiver = call.receiver;
  remove(call);
  if (receiver && receiver->end) receiver->end(std::move(result));
}

void Dispatcher::remove(Call& call) {
  if (call.has_turn) --in_flight_;
  waiting_.erase(call.id);
  calls_.extract(call.id);
  admit_waiting();
}

}  // namespace kube::detail
