#include "kube/curl/transfer.hpp"

#include <fmt/core.h>
#include <openssl/ssl.h>

#include <stdexcept>

#include "kube/detail/text.hpp"

namespace kube::curl {

Destination::Destination(const Endpoint& endpoint, const std::optional<ClientCertificate>& shown)
    : route(endpoint),
      server_url(route.server.scheme + "://" + route.server.authority() + route.server.path),
      verify(!endpoint.insecure_skip_tls_verify),
      certificate(shown),
      tls(endpoint, route.server.host, shown) {
  if (!route.proxy) return;
  const std::string& login = route.proxy->user_info;
  proxy_url = "http://" + login + (login.empty() ? "" : "@") + route.proxy->authority();
}

Transfer::Transfer(Destination& destination, HttpRequest request, Sink sink)
    : destination_(destination), request_(std::move(request)), sink_(std::move(sink)) {
  set(CURLOPT_ERRORBUFFER, problem_.data());
  set(CURLOPT_PREREQFUNCTION, before_sending);
  set(CURLOPT_PREREQDATA, this);
  set(CURLOPT_HEADERFUNCTION, on_header);
  set(CURLOPT_HEADERDATA, this);
  set(CURLOPT_WRITEFUNCTION, on_data);
  set(CURLOPT_WRITEDATA, this);
  set_connection();
  set_request();
}

template <class Value>
void Transfer::set(CURLoption option, Value value) {
  if (const CURLcode code = curl_easy_setopt(easy(), option, value); code != CURLE_OK) {
    throw std::runtime_error(fmt::format("libcurl refuses its option {}: {}",
                                         static_cast<int>(option), curl_easy_strerror(code)));
  }
}

void Transfer::set_connection() {
  set(CURLOPT_NOSIGNAL, 1L);
  set(CURLOPT_QUICK_EXIT, 1L);  // Or abandoning a request would wait for its name's lookup.
  // Both are set even if empty, so that the environment has no say.
  set(CURLOPT_PROXY, destination_.proxy_url.c_str());
  set(CURLOPT_NOPROXY, "");
  set(CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
  if (destination_.route.server.scheme != "https") return;

  set(CURLOPT_PIPEWAIT, 1L);  // A burst waits for one handshake, to learn if it can share it.
  // The trust, the expected name and the client certificate all come from TlsSettings.
  set(CURLOPT_SSL_CTX_FUNCTION, on_tls_context);
  set(CURLOPT_SSL_CTX_DATA, &destination_);
  set(CURLOPT_SSL_VERIFYPEER, destination_.verify ? 1L : 0L);
  set(CURLOPT_SSL_VERIFYHOST, 0L);
  set(CURLOPT_CAINFO, nullptr);
  set(CURLOPT_CAPATH, nullptr);
  set(CURLOPT_SSL_SESSIONID_CACHE, 0L);
}

void Transfer::set_request() {
  set(CURLOPT_URL, (destination_.server_url + request_.target).c_str());
  set(CURLOPT_PATH_AS_IS, 1L);
  for (const auto& [name, value] : request_.headers) add_header(name + ": " + value);
  if (request_.method != "GET") {
    set(CURLOPT_CUSTOMREQUEST, request_.method.c_str());
    set(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(request_.body.size()));
    set(CURLOPT_POSTFIELDS, request_.body.data());
    set(CURLOPT_UPLOAD_BUFFERSIZE, 16L << 10);  // The least, and a quarter of the default.
    // A name with no value takes out a header that libcurl would add.
    add_header("expect:");
    if (!request_.headers.contains("content-type")) add_header("content-type:");
  }
  set(CURLOPT_HTTPHEADER, header_lines_.get());
}

void Transfer::add_header(const std::string& line) {
  curl_slist* first = curl_slist_append(header_lines_.get(), line.c_str());
  if (first == nullptr) throw std::bad_alloc();
  if (!header_lines_) header_lines_.reset(first);
}

CURLcode Transfer::on_tls_context(CURL*, void* context, void* destination) {
  auto* tls = static_cast<SSL_CTX*>(context);
  SSL_CTX_set_keylog_callback(tls, nullptr);  // libcurl would write keys to $SSLKEYLOGFILE.
  try {
    static_cast<Destination*>(destination)->tls.apply(tls);
    return CURLE_OK;
  } catch (const ConfigError&) {
    return CURLE_SSL_CERTPROBLEM;
  }
}

// libcurl starts a request again if its connection was a reused one and broke before the answer,
// though the server may have acted. Every try passes through here before its first byte.
int Transfer::before_sending(void* self, char*, char*, int, int) {
  auto& transfer = *static_cast<Transfer*>(self);
  const bool again = std::exchange(transfer.sent_, true);
  return again && transfer.request_.method != "GET" ? CURL_PREREQFUNC_ABORT : CURL_PREREQFUNC_OK;
}

std::size_t Transfer::on_header(char* bytes, std::size_t, std::size_t count, void* self) {
  static_cast<Transfer*>(self)->read_head_line(detail::trim({bytes, count}));
  return count;
}

std::size_t Transfer::on_data(char* bytes, std::size_t, std::size_t count, void* self) {
  static_cast<Transfer*>(self)->sink_({.data = std::string(bytes, count)});
  return count;
}

void Transfer::read_head_line(std::string_view line) {
  if (has_head_) return;  // A trailer.
  if (const auto colon = line.find(':'); colon != std::string_view::npos) {
    answer_headers_[detail::lower_case(std::string(line.substr(0, colon)))] =
        detail::trim(line.substr(colon + 1));
  }
  if (!line.empty()) return;
  long status = 0;
  curl_easy_getinfo(easy(), CURLINFO_RESPONSE_CODE, &status);
  HttpHeaders headers = std::exchange(answer_headers_, {});
  has_head_ = status >= 200;
  if (has_head_) sink_({.status = static_cast<int>(status), .headers = std::move(headers)});
}

void Transfer::finish(CURLcode code) {
  // libcurl takes a head that is cut short for a whole answer.
  const bool whole = code == CURLE_OK && has_head_;
  sink_({.end = whole ? Result<Done>(Done{}) : explain(code)});
}

Error Transfer::explain(CURLcode code) const {
  const auto error = [this](const char* reason, std::string_view cause) {
    return Error{0, reason, fmt::format("{}: {}", destination_.route.server.authority(), cause)};
  };
  if (has_head_) return error("Connection", "the connection broke during the answer");
  if (sent_) return error("Connection", "the connection broke before the answer");
  if (code == CURLE_PEER_FAILED_VERIFICATION && !destination_.tls.refusal().empty()) {
    return error("Certificate", destination_.tls.refusal());
  }
  return error("Connection", problem_.front() != '\0' ? problem_.data() : curl_easy_strerror(code));
}

}  // namespace kube::curl
