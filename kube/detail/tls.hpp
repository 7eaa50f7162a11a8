#pragma once

#include <openssl/types.h>

#include <memory>
#include <optional>
#include <string>

#include "kube/config.hpp"

namespace kube::detail {

// What is wrong with these, in words that hold no secret. Empty if nothing is.
std::string authorities_problem(const std::string& pem);
std::string certificate_problem(const ClientCertificate& certificate);

// Sets up OpenSSL for the connections to one endpoint as one user, with the PEM parsed once. It is
// for one thread at a time, and must outlive the handshakes.
class TlsSettings {
 public:
  // Throws ConfigError.
  TlsSettings(const Endpoint& endpoint, const std::string& host,
              const std::optional<ClientCertificate>& certificate);
  ~TlsSettings();

  // Replaces the context's trust and its checks, so nothing rests on an HTTP library's defaults.
  // The library must still ask for verification of the peer.
  void apply(SSL_CTX* context);

  // Why the last certificate of a server was refused, and the fix. Empty if it was accepted.
  [[nodiscard]] const std::string& refusal() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace kube::detail
