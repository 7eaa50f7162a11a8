#pragma once

#include <memory>
#include <optional>
#include <string>

#include "kube/config.hpp"
#include "kube/loop.hpp"
#include "kube/result.hpp"

namespace kube {

// What one request shows to the API server.
struct Credential {
  std::string token;
  std::optional<ClientCertificate> certificate;

  bool operator==(const Credential&) const = default;
};

// Keeps a user's credential fresh.
class Credentials {
 public:
  virtual ~Credentials() = default;

  virtual Handle get(Reply<Credential> reply) = 0;

  // The API server answered 401 to `credential`, so `get` should look for another.
  virtual void rejected(const Credential& credential) = 0;
};

// `loop` must outlive the result.
std::unique_ptr<Credentials> make_credentials(Loop& loop, const User& user);

}  // namespace kube
