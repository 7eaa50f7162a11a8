#pragma once

#include <curl/curl.h>

#include <array>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "kube/detail/relay.hpp"
#include "kube/detail/tls.hpp"
#include "kube/detail/url.hpp"

namespace kube::curl {

// Where transfers go, and as whom.
struct Destination {
  // Throws ConfigError.
  Destination(const Endpoint& endpoint, const std::optional<ClientCertificate>& shown);

  detail::Route route;
  std::string server_url;
  std::string proxy_url;  // Empty for none.
  bool verify;
  std::optional<ClientCertificate> certificate;
  detail::TlsSettings tls;
};

// One request and its answer, as an easy handle.
class Transfer {
 public:
  // Called from inside libcurl.
  using Sink = std::function<void(detail::Arrival)>;

  // `destination` must outlive it. Throws std::runtime_error if libcurl refuses a setting.
  Transfer(Destination& destination, HttpRequest request, Sink sink);
  Transfer(const Transfer&) = delete;
  Transfer& operator=(const Transfer&) = delete;

  [[nodiscard]] CURL* easy() const { return easy_.get(); }

  // Passes on the end that libcurl has reported.
  void finish(CURLcode code);

 private:
  template <class Value>
  void set(CURLoption option, Value value);
  void set_connection();
  void set_request();
  void add_header(const std::string& line);

  static CURLcode on_tls_context(CURL*, void* context, void* destination);
  static int before_sending(void* self, char*, char*, int, int);
  static std::size_t on_header(char* bytes, std::size_t, std::size_t count, void* self);
  static std::size_t on_data(char* bytes, std::size_t, std::size_t count, void* self);
  void read_head_line(std::string_view line);
  [[nodiscard]] Error explain(CURLcode code) const;

  Destination& destination_;
  HttpRequest request_;
  Sink sink_;
  HttpHeaders answer_headers_;
  bool sent_ = false;
  bool has_head_ = false;
  std::array<char, CURL_ERROR_SIZE> problem_{};
  std::unique_ptr<curl_slist, void (*)(curl_slist*)> header_lines_{nullptr, curl_slist_free_all};
  std::unique_ptr<CURL, void (*)(CURL*)> easy_{curl_easy_init(), curl_easy_cleanup};
};

}  // namespace kube::curl
