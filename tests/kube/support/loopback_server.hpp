#pragma once

#include <openssl/types.h>

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "tests/kube/support/certificates.hpp"
#include "tests/kube/support/http2_session.hpp"

namespace kube::test {

// The server's side of one connection, with its latest request.
class Peer {
 public:
  explicit Peer(int socket) : socket_(socket) {}

  bool start_tls(SSL_CTX* context);

  // Blocks. False once the client has closed the connection.
  bool read_request();

  void answer(int status, const std::string& content, HttpHeaders headers = {});
  void begin_chunks();
  void chunk(std::string_view bytes);  // An empty one ends the body.
  void give_up();                      // On this request. Over HTTP/1.1 that takes the connection.
  void go_away();                      // Over HTTP/2, announces that this request is the last.
  void hang_up() const;
  // Reads on and never writes again, like a server whose packets are lost.
  void fall_silent() const;
  void send(std::string_view bytes);  // As they are.

  bool byte_by_byte = false;  // Sends each in a TLS record of its own.
  std::string head;           // The request line and the headers, in lower case.
  std::string body;
  std::string client_name;  // From its certificate.
  std::string server_name;  // From SNI.

 private:
  bool read_exactly(char* bytes, std::size_t count);
  bool read_http2_request();

  int socket_;
  std::shared_ptr<SSL> tls_;
  std::optional<Http2Session> http2_;
};

// A scripted HTTP server on a loopback port, with a thread for each connection.
class LoopbackServer {
 public:
  struct Options {
    const Identity* identity = nullptr;          // None means plain HTTP.
    const Identity* client_authority = nullptr;  // Demands a client certificate from it.
    bool ipv6 = false;
    bool behind_proxy = false;  // Plays the proxy too, and expects CONNECT first.
    bool http2 = false;         // Speaks it to a client that offers it during the TLS handshake.
  };

  // Throws std::system_error if the machine has no such loopback address.
  LoopbackServer(const Options& options, std::function<void(Peer&)> handler);
  ~LoopbackServer();

  [[nodiscard]] std::string address() const { return address_; }
  [[nodiscard]] std::string connect_request();
  void drop_connections();

  std::atomic<int> connections = 0;
  std::atomic<int> closed = 0;
  std::atomic<int> requests = 0;

 private:
  void accept_connections();
  void serve(int socket);

  bool behind_proxy_;
  std::function<void(Peer&)> handler_;
  std::shared_ptr<SSL_CTX> tls_;
  int listener_ = -1;
  std::string address_;
  std::mutex mutex_;
  std::vector<int> sockets_;     // Guarded by `mutex_`.
  std::string connect_request_;  // Guarded by `mutex_`.
  std::vector<std::jthread> workers_;
  std::jthread acceptor_;
};

}  // namespace kube::test
