// The Transport on cpprestsdk, and the only file that includes it.
//
// Its pool gets one thread, and every call into the library is made there. The library closes
// sockets under their readers when a request is cancelled, which is only safe that way.

#include <cpprest/http_client.h>
#include <fmt/core.h>
#include <openssl/ssl.h>
#include <poll.h>
#include <pplx/threadpool.h>

#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/post.hpp>
#include <future>

#include "kube/detail/relay.hpp"
#include "kube/detail/text.hpp"
#include "kube/detail/tls.hpp"
#include "kube/detail/url.hpp"
#include "kube/event_loop.hpp"
#include "kube/transport.hpp"

namespace {
thread_local bool on_pool_thread = false;
}

// cpprestsdk calls this for every connection, before we replace the result. Parsing the system's
// authorities takes many times as long as the handshake, so this definition stands in for
// OpenSSL's.
extern "C" int SSL_CTX_set_default_verify_paths(SSL_CTX* ctx) {
  return on_pool_thread ? 1 : X509_STORE_set_default_paths(SSL_CTX_get_cert_store(ctx));
}

namespace kube {
namespace {

namespace http = web::http;
using detail::Relay;
using detail::Route;
using detail::Url;

void on_pool(std::function<void()> work) {
  static auto& service = []() -> auto& {
    // OpenSSL first, so that at exit it is cleaned up after the thread has ended.
    OPENSSL_init_ssl(0, nullptr);
    crossplat::threadpool::initialize_with_threads(1);
    return crossplat::threadpool::shared_instance().service();
  }();
  boost::asio::post(service, [work = std::move(work)] {
    on_pool_thread = true;
    work();
  });
}

// A body in either direction: it yields `source`, and hands what is written to `sink` at once.
// It cannot seek, which is what stops cpprestsdk from silently repeating a write whose connection
// broke before the answer.
class BodyBuffer final : public Concurrency::streams::details::streambuf_state_manager<uint8_t> {
 public:
  explicit BodyBuffer(std::string source)
      : streambuf_state_manager(std::ios::in), source_(std::move(source)) {}
  explicit BodyBuffer(std::function<void(std::string_view)> sink)
      : streambuf_state_manager(std::ios::out), sink_(std::move(sink)) {}

 private:
  pplx::task<size_t> _getn(uint8_t* bytes, size_t most) override {
    const size_t count = _scopy(bytes, most);
    sent_ += count;
    return pplx::task_from_result(count);
  }
  size_t _scopy(uint8_t* bytes, size_t most) override {
    return source_.copy(reinterpret_cast<char*>(bytes), most, sent_);
  }
  pplx::task<size_t> _putn(const uint8_t* bytes, size_t count) override {
    sink_({reinterpret_cast<const char*>(bytes), count});
    return pplx::task_from_result(count);
  }
  size_t in_avail() const override { return source_.size() - sent_; }
  bool can_seek() const override { return false; }

  // The interface demands these, and HTTP uses none of them.
  static pos_type nowhere() { return static_cast<pos_type>(traits::eof()); }
  static pplx::task<int_type> nothing() { return pplx::task_from_result(traits::eof()); }
  bool has_size() const override { return false; }
  size_t buffer_size(std::ios::openmode) const override { return 0; }
  void set_buffer_size(size_t, std::ios::openmode) override {}
  pos_type getpos(std::ios::openmode) const override { return nowhere(); }
  pos_type seekpos(pos_type, std::ios::openmode) override { return nowhere(); }
  pos_type seekoff(off_type, std::ios::seekdir, std::ios::openmode) override { return nowhere(); }
  bool acquire(uint8_t*&, size_t&) override { return false; }
  void release(uint8_t*, size_t) override {}
  uint8_t* _alloc(size_t) override { return nullptr; }
  void _commit(size_t) override {}
  pplx::task<bool> _sync() override { return pplx::task_from_result(true); }
  pplx::task<int_type> _putc(uint8_t) override { return nothing(); }
  pplx::task<int_type> _bumpc() override { return nothing(); }
  pplx::task<int_type> _getc() override { return nothing(); }
  pplx::task<int_type> _nextc() override { return nothing(); }
  pplx::task<int_type> _ungetc() override { return nothing(); }
  int_type _sbumpc() override { return traits::eof(); }
  int_type _sgetc() override { return traits::eof(); }

  std::string source_;
  size_t sent_ = 0;
  std::function<void(std::string_view)> sink_;
};

template <class Content>
Concurrency::streams::streambuf<uint8_t> body_buffer(Content content) {
  return Concurrency::streams::streambuf<uint8_t>(std::make_shared<BodyBuffer>(std::move(content)));
}

// The server closed a kept connection while it was idle. Nothing was sent, so any request may be
// tried again on another.
struct StaleConnection {};

void refuse_if_stale(void* native, bool tls) {
  using Socket = boost::asio::ip::tcp::socket;
  Socket& socket = tls ? static_cast<boost::asio::ssl::stream<Socket&>*>(native)->next_layer()
                       : *static_cast<Socket*>(native);
  pollfd idle{.fd = socket.native_handle(), .events = POLLIN};
  if (socket.is_open() && poll(&idle, 1, 0) > 0) throw StaleConnection{};
}

web::web_proxy make_proxy(const Url& url) {
  web::web_proxy proxy(web::uri("http://" + url.authority()));
  if (const std::string& login = url.user_info; !login.empty()) {
    const auto colon = login.find(':');
    const std::string password = colon == std::string::npos ? "" : login.substr(colon + 1);
    proxy.set_credentials({web::uri::decode(login.substr(0, colon)), web::uri::decode(password)});
  }
  return proxy;
}

// The connections that show one client certificate, or none.
struct Pool {
  Pool(const Endpoint& endpoint, const Route& route, const std::optional<ClientCertificate>& shown)
      : server(route.server.authority()),
        certificate(shown),
        tls(std::make_shared<detail::TlsSettings>(endpoint, route.server.host, shown)),
        client(base_uri(route), configure(endpoint, route)) {}

  // The library hands the host to the resolver as written, so an IPv6 address goes unbracketed.
  static web::uri base_uri(const Route& route) {
    const Url& url = route.server;
    const std::string address =
        route.proxy ? url.authority() : fmt::format("{}:{}", url.host, url.port);
    return fmt::format("{}://{}{}", url.scheme, address, url.path);
  }

  [[nodiscard]] http::client::http_client_config configure(const Endpoint& endpoint,
                                                           const Route& route) const {
    http::client::http_client_config config;
    config.set_timeout(std::chrono::hours{24 * 365});  // It cannot be turned off.
    config.set_max_redirects(0);
    config.set_validate_certificates(!endpoint.insecure_skip_tls_verify);
    config.set_tlsext_sni_enabled(false);  // It would ignore tls-server-name.
    config.set_ssl_context_callback(
        [settings = tls](auto& context) { settings->apply(context.native_handle()); });
    if (route.proxy) config.set_proxy(make_proxy(*route.proxy));
    // Through a proxy, nothing tells whether the handle is a socket or already a TLS stream.
    if (const bool https = route.server.scheme == "https"; !route.proxy || !https) {
      config.set_nativehandle_options([https](void* native) { refuse_if_stale(native, https); });
    }
    return config;
  }

  std::string server;
  std::optional<ClientCertificate> certificate;
  std::shared_ptr<detail::TlsSettings> tls;
  http::client::http_client client;
  std::promise<void> gone;  // Never fulfilled: its end wakes whoever waits.
};

// One request and its answer, on the pool's thread.
class Exchange : public std::enable_shared_from_this<Exchange> {
 public:
  Exchange(std::shared_ptr<Relay> relay, Relay::Id id, std::shared_ptr<Pool> pool,
           HttpRequest request, pplx::cancellation_token cancellation)
      : relay_(std::move(relay)),
        id_(id),
        pool_(std::move(pool)),
        request_(std::move(request)),
        cancellation_(std::move(cancellation)) {}

  void start() {
    guarded([this] { then(pool_->client.request(message(), cancellation_), &Exchange::on_head); });
  }

 private:
  using Answer = pplx::task<http::http_response>;

  http::http_request message() {
    http::http_request message(request_.method);
    message.set_request_uri(request_.target);
    message.headers().add("Host", pool_->server);
    for (const auto& [name, value] : request_.headers) message.headers().add(name, value);
    if (request_.method != http::methods::GET) {
      message.set_body(body_buffer(request_.body).create_istream(), request_.body.size());
    }
    const std::function sink = [weak = weak_from_this()](std::string_view bytes) {
      if (const auto self = weak.lock()) self->on_data(bytes);
    };
    message.set_response_stream(body_buffer(sink).create_ostream());
    return message;
  }

  // The continuation takes the task and not its value: a failure that nobody looks at aborts.
  void then(const Answer& answer, void (Exchange::*next)(const http::http_response&)) {
    answer.then([self = shared_from_this(), next](const Answer& done) {
      self->guarded([&] { (*self.*next)(done.get()); });
    });
  }

  void guarded(const std::function<void()>& step) {
    try {
      step();
    } catch (const StaleConnection&) {
      start();
    } catch (const std::exception& error) {
      finish(explain(error.what()));
    }
  }

  // The library's own words name the step that it was at, and not the cause.
  [[nodiscard]] Error explain(std::string_view step) const {
    const auto error = [this](const char* reason, std::string_view cause) {
      return Error{0, reason, fmt::format("{}: {}", pool_->server, cause)};
    };
    if (has_head_) return error("Connection", "the connection broke during the answer");
    if (step.starts_with("cannot rewind") || step == "Failed to read HTTP status line") {
      return error("Connection", "the connection broke before the answer");
    }
    if (step.ends_with("SSL handshake") && !pool_->tls->refusal().empty()) {
      return error("Certificate", pool_->tls->refusal());
    }
    return error("Connection", step);
  }

  void on_head(const http::http_response& response) {
    has_head_ = true;
    held_.status = response.status_code();
    for (const auto& [name, value] : response.headers()) {
      held_.headers[detail::lower_case(name)] = value;
    }
    if (request_.streamed) pass_on();
    then(response.content_ready(), &Exchange::on_end);
  }

  // The body can overtake the continuation that reports the head.
  void on_data(std::string_view bytes) {
    held_.data += bytes;
    if (request_.streamed && has_head_) pass_on();
  }

  void on_end(const http::http_response&) { finish(Done{}); }

  void finish(Result<Done> result) {
    if (!has_head_) held_.data.clear();
    held_.end = std::move(result);
    pass_on();
  }

  // Each of these wakes the loop, so an answer that is not streamed goes in one.
  void pass_on() { relay_->pass(id_, std::exchange(held_, {})); }

  std::shared_ptr<Relay> relay_;
  Relay::Id id_;
  std::shared_ptr<Pool> pool_;
  HttpRequest request_;
  pplx::cancellation_token cancellation_;
  bool has_head_ = false;
  detail::Arrival held_;
};

class CpprestTransport final : public Transport {
 public:
  CpprestTransport(Loop& loop, const Endpoint& endpoint)
      : endpoint_(endpoint), route_(endpoint), relay_(std::make_shared<Relay>(loop)) {
    on_pool([] {});  // Sizes the pool before the library can start its own forty threads.
    use_pool_for(std::nullopt);
  }

  // Gives the cancelled requests a moment to unwind, since the process may be about to exit.
  ~CpprestTransport() override {
    relay_->close();
    const auto gone = pool_->gone.get_future();
    retire(std::move(pool_));
    gone.wait_for(Duration{200});
  }

  Handle send(HttpRequest request, HttpReceiver receiver) override {
    const pplx::cancellation_token_source cancellation;
    const Relay::Id id = relay_->open(std::move(receiver), [cancellation](Relay::Id) {
      on_pool([cancellation] { cancellation.cancel(); });
    });
    try {
      use_pool_for(request.certificate);
      on_pool(
          [exchange = std::make_shared<Exchange>(relay_, id, pool_, std::move(request),
                                                 cancellation.get_token())] { exchange->start(); });
    } catch (const ConfigError& error) {
      relay_->pass(id, {.end = Error{0, "Credentials", error.what()}});
    }
    return relay_->handle_for(id);
  }

 private:
  // A connection keeps the certificate that it was opened with, so a new one needs new connections.
  void use_pool_for(const std::optional<ClientCertificate>& certificate) {
    if (pool_ && pool_->certificate == certificate) return;
    retire(std::exchange(pool_, std::make_shared<Pool>(endpoint_, route_, certificate)));
  }

  static void retire(std::shared_ptr<Pool> pool) {
    on_pool([retired = std::move(pool)] {});
  }

  Endpoint endpoint_;
  Route route_;
  std::shared_ptr<Relay> relay_;
  std::shared_ptr<Pool> pool_;
};

}  // namespace

std::unique_ptr<Transport> make_transport(EventLoop& loop, const Endpoint& endpoint) {
  try {
    return std::make_unique<CpprestTransport>(loop, endpoint);
  } catch (const web::uri_exception&) {
    // Its text repeats the URL, which may hold a password.
    throw ConfigError("server or proxy-url: holds a character that a URL must escape");
  }
}

std::string_view transport_name() { return "cpprest"; }

}  // namespace kube
