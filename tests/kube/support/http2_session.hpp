#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "kube/transport.hpp"

struct nghttp2_session;

namespace kube::test {

// The server's side of HTTP/2, on nghttp2. It does no I/O.
class Http2Session {
 public:
  struct Request {
    std::string head;  // Written as in HTTP/1.1, so that one test can read both.
    std::string body;
  };

  Http2Session();
  Http2Session(const Http2Session&) = delete;
  Http2Session& operator=(const Http2Session&) = delete;
  ~Http2Session();

  void receive(std::string_view bytes);
  std::string take_output();

  // The next whole request, if there is one. The members below then answer it.
  std::optional<Request> take_request();
  void begin(int status, const HttpHeaders& headers);
  void write(std::string_view bytes);
  void end();
  void reset();
  void go_away();  // Takes no request after this one.

 private:
  struct Callbacks;
  struct Stream {
    HttpHeaders headers;
    std::string body;
    std::string unsent;
    bool ended = false;
  };

  nghttp2_session* session_ = nullptr;
  std::map<std::int32_t, Stream> streams_;
  std::deque<std::int32_t> complete_;
  std::int32_t current_ = 0;
};

}  // namespace kube::test
