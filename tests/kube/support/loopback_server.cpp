#include "tests/kube/support/loopback_server.hpp"

#include <fmt/core.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <openssl/ssl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "kube/detail/text.hpp"

namespace kube::test {
namespace {

// Returns the port.
template <class Address>
int listen_at(int socket, Address address, in_port_t Address::* port) {
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  socklen_t size = sizeof address;
  if (bind(socket, generic, size) != 0 || listen(socket, 64) != 0) {
    throw std::system_error(errno, std::generic_category(), "cannot listen on loopback");
  }
  getsockname(socket, generic, &size);
  return ntohs(address.*port);
}

// OpenSSL writes with no MSG_NOSIGNAL. Only the server's threads are shielded, so that a transport
// that raises SIGPIPE still fails the suite.
void block_sigpipe() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGPIPE);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
}

int choose_http2(SSL*, const unsigned char** chosen, unsigned char* size,
                 const unsigned char* offered, unsigned offered_size, void*) {
  static constexpr std::array<unsigned char, 3> kWanted{2, 'h', '2'};
  const int outcome = SSL_select_next_proto(const_cast<unsigned char**>(chosen), size,
                                            kWanted.data(), kWanted.size(), offered, offered_size);
  return outcome == OPENSSL_NPN_NEGOTIATED ? SSL_TLSEXT_ERR_OK : SSL_TLSEXT_ERR_NOACK;
}

}  // namespace

bool Peer::start_tls(SSL_CTX* context) {
  tls_.reset(SSL_new(context), SSL_free);
  SSL_set_fd(tls_.get(), socket_);
  if (SSL_accept(tls_.get()) != 1) return false;
  const unsigned char* protocol = nullptr;
  unsigned protocol_size = 0;
  SSL_get0_alpn_selected(tls_.get(), &protocol, &protocol_size);
  if (protocol_size > 0) http2_.emplace();
  if (const char* name = SSL_get_servername(tls_.get(), TLSEXT_NAMETYPE_host_name)) {
    server_name = name;
  }
  if (const X509* client = SSL_get0_peer_certificate(tls_.get())) {
    std::array<char, 64> name{};
    client_name = X509_NAME_oneline(X509_get_subject_name(client), name.data(), name.size());
  }
  return true;
}

bool Peer::read_exactly(char* bytes, std::size_t count) {
  while (count > 0) {
    const auto got =
        tls_ ? SSL_read(tls_.get(), bytes, static_cast<int>(count)) : read(socket_, bytes, count);
    if (got <= 0) return false;
    bytes += got;
    count -= got;
  }
  return true;
}

bool Peer::read_http2_request() {
  for (std::array<char, 4096> bytes{};;) {
    send(http2_->take_output());
    if (const auto request = http2_->take_request()) {
      head = detail::lower_case(request->head);
      body = request->body;
      return true;
    }
    const int count = SSL_read(tls_.get(), bytes.data(), bytes.size());
    if (count <= 0) return false;
    http2_->receive({bytes.data(), static_cast<std::size_t>(count)});
  }
}

bool Peer::read_request() {
  if (http2_) return read_http2_request();
  head.clear();
  for (char c = 0; !head.ends_with("\r\n\r\n"); head += c) {
    if (!read_exactly(&c, 1)) return false;
  }
  head = detail::lower_case(head);
  constexpr std::string_view kLength = "content-length:";
  const auto length = head.find(kLength);
  body.resize(length == std::string::npos ? 0 : std::stoul(head.substr(length + kLength.size())));
  return read_exactly(body.data(), body.size());
}

void Peer::send(std::string_view bytes) {
  while (!bytes.empty()) {
    const int count = byte_by_byte ? 1 : static_cast<int>(bytes.size());
    const auto sent =
        tls_ ? SSL_write(tls_.get(), bytes.data(), count) : write(socket_, bytes.data(), count);
    if (sent <= 0) return hang_up();
    bytes.remove_prefix(sent);
  }
}

void Peer::answer(int status, const std::string& content, HttpHeaders headers) {
  headers["content-length"] = std::to_string(content.size());
  if (http2_) {
    http2_->begin(status, headers);
    http2_->write(content);
    http2_->end();
    return send(http2_->take_output());
  }
  std::string text = fmt::format("HTTP/1.1 {} Status\r\n", status);
  for (const auto& [name, value] : headers) text += fmt::format("{}: {}\r\n", name, value);
  send(text + "\r\n" + content);
}

void Peer::begin_chunks() {
  if (!http2_) return send("HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n");
  http2_->begin(200, {});
  send(http2_->take_output());
}

void Peer::chunk(std::string_view bytes) {
  if (!http2_) return send(fmt::format("{:x}\r\n{}\r\n", bytes.size(), bytes));
  bytes.empty() ? http2_->end() : http2_->write(bytes);
  send(http2_->take_output());
}

void Peer::give_up() {
  if (!http2_) return hang_up();
  http2_->reset();
  send(http2_->take_output());
}

void Peer::go_away() {
  if (http2_) http2_->go_away();
}

void Peer::fall_silent() const {
  for (std::array<char, 4096> lost{}; read(socket_, lost.data(), lost.size()) > 0;) {
  }
  hang_up();
}

void Peer::hang_up() const { shutdown(socket_, SHUT_RDWR); }

LoopbackServer::LoopbackServer(const Options& options, std::function<void(Peer&)> handler)
    : behind_proxy_(options.behind_proxy), handler_(std::move(handler)) {
  if (options.identity != nullptr) {
    tls_.reset(SSL_CTX_new(TLS_server_method()), SSL_CTX_free);
    SSL_CTX_use_certificate(tls_.get(), options.identity->certificate.get());
    SSL_CTX_use_PrivateKey(tls_.get(), options.identity->key.get());
    if (options.http2) SSL_CTX_set_alpn_select_cb(tls_.get(), choose_http2, nullptr);
  }
  if (options.client_authority != nullptr) {
    X509_STORE_add_cert(SSL_CTX_get_cert_store(tls_.get()),
                        options.client_authority->certificate.get());
    SSL_CTX_set_verify(tls_.get(), SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT, nullptr);
  }
  listener_ = socket(options.ipv6 ? AF_INET6 : AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
  if (options.ipv6) {
    const sockaddr_in6 address{.sin6_family = AF_INET6, .sin6_addr = in6addr_loopback};
    address_ = fmt::format("[::1]:{}", listen_at(listener_, address, &sockaddr_in6::sin6_port));
  } else {
    const sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    address_ = fmt::format("127.0.0.1:{}", listen_at(listener_, address, &sockaddr_in::sin_port));
  }
  acceptor_ = std::jthread([this] { accept_connections(); });
}

LoopbackServer::~LoopbackServer() {
  shutdown(listener_, SHUT_RDWR);
  acceptor_.join();
  drop_connections();
  workers_.clear();
  for (const int socket : sockets_) close(socket);
  close(listener_);
}

std::string LoopbackServer::connect_request() {
  const std::lock_guard lock(mutex_);
  return connect_request_;
}

void LoopbackServer::drop_connections() {
  const std::lock_guard lock(mutex_);
  for (const int socket : sockets_) shutdown(socket, SHUT_RDWR);
}

void LoopbackServer::accept_connections() {
  block_sigpipe();
  for (int socket = 0; (socket = accept(listener_, nullptr, nullptr)) >= 0;) {
    const int on = 1;
    setsockopt(socket, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    const std::lock_guard lock(mutex_);
    sockets_.push_back(socket);
    ++connections;
    workers_.emplace_back([this, socket] { serve(socket); });
  }
}

void LoopbackServer::serve(int socket) {
  Peer peer(socket);
  if (behind_proxy_ && peer.read_request()) {
    const std::lock_guard lock(mutex_);
    connect_request_ = peer.head;
    peer.send("HTTP/1.1 200 OK\r\n\r\n");
  }
  const bool ready = !tls_ || peer.start_tls(tls_.get());
  while (ready && peer.read_request()) {
    ++requests;
    handler_(peer);
  }
  peer.hang_up();
  ++closed;
}

}  // namespace kube::test
