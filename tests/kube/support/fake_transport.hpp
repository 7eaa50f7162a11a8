#pragma once

#include <deque>
#include <optional>

#include "kube/client.hpp"
#include "tests/kube/support/paused_loop.hpp"

namespace kube::test {

// A request that the test answers.
struct Sent {
  void head(int status, const HttpHeaders& headers = {}) const {
    if (open) receiver.head(status, headers);
  }
  void data(std::string_view bytes) const {
    if (open) receiver.data(bytes);
  }
  void end(const Result<Done>& result = Done{}) {
    if (std::exchange(open, false)) receiver.end(result);
  }
  void answer(int status, std::string_view body, const HttpHeaders& headers = {}) {
    head(status, headers);
    data(body);
    end();
  }
  void disconnect() { end(Error{0, "Connection", "reset"}); }

  HttpRequest request;
  HttpReceiver receiver;
  bool open = true;
};

class FakeTransport final : public Transport {
 public:
  explicit FakeTransport(std::deque<Sent>& sent) : sent_(sent) {}

  Handle send(HttpRequest request, HttpReceiver receiver) override {
    Sent& sent = sent_.emplace_back(Sent{std::move(request), std::move(receiver)});
    return Handle([&sent] { sent.open = false; });
  }

 private:
  std::deque<Sent>& sent_;
};

// A real Client on a paused clock and a fake transport.
struct FakeApi {
  explicit FakeApi(const User& user = {.token = "secret"}, const ClientOptions& options = {}) {
    client.emplace(loop, std::make_unique<FakeTransport>(sent), make_credentials(loop, user),
                   options);
  }

  // The latest request, once everything that is due has run.
  Sent& last() {
    loop.advance();
    return sent.at(sent.size() - 1);
  }

  PausedLoop loop;
  std::deque<Sent> sent;
  std::optional<Client> client;
};

template <class T>
Reply<T> keep_in(std::optional<Result<T>>& slot) {
  return [&slot](Result<T> result) { slot = std::move(result); };
}

}  // namespace kube::test
