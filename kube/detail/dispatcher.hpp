#pragma once

#include <cstdint>
#include <memory>
#include <set>
#include <unordered_map>

#include "kube/client.hpp"
#include "kube/detail/lifetime.hpp"

namespace kube::detail {

// Takes each of a Client's requests through its turn, its credential, the transport, the answers
// that ask for another try, and its deadline.
class Dispatcher {
 public:
  Dispatcher(Loop& loop, std::unique_ptr<Transport> transport,
             std::unique_ptr<Credentials> credentials, ClientOptions options);
  ~Dispatcher();

  // With `silence` the request is a stream, whose deadline moves with everything that arrives.
  Handle start(Request request, std::optional<Duration> silence, BodyReceiver receiver);

  // Ends with `error`, sending nothing.
  Handle refuse(Error error, Reply<Done> end);

 private:
  struct Call;
  using Id = std::uint64_t;

  Call& add(BodyReceiver receiver);
  Handle handle_for(const Call& call);
  void admit_waiting();
  void authenticate(Call& call, std::optional<Error> unauthorized = {});
  void transmit(Call& call);
  void report(Call& call) const;
  void on_head(Call& call, int status, const HttpHeaders& headers);
  void on_data(Call& call, std::string_view data);
  void on_end(Call& call, const Result<Done>& result);
  void on_throttled(Call& call, Error error);
  void watch_deadline(Call& call);
  void finish(Call& call, Result<Done> result);
  void remove(Call& call);

  Loop& loop_;
  std::unique_ptr<Transport> transport_;
  std::unique_ptr<Credentials> credentials_;
  ClientOptions options_;
  std::unordered_map<Id, std::unique_ptr<Call>> calls_;
  std::set<Id> waiting_;
  int in_flight_ = 0;
  Id next_id_ = 0;
  Lifetime lifetime_;
};

}  // namespace kube::detail
