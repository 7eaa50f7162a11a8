#include "kube/detail/tls.hpp"

#include <fmt/core.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include <vector>

#include "kube/detail/text.hpp"

namespace kube::detail {

template <auto Free>
struct FreeWith {
  void operator()(auto* pointer) const { Free(pointer); }
};
using Bio = std::unique_ptr<BIO, FreeWith<BIO_free>>;
using Certificate = std::unique_ptr<X509, FreeWith<X509_free>>;
using Key = std::unique_ptr<EVP_PKEY, FreeWith<EVP_PKEY_free>>;
using TrustStore = std::unique_ptr<X509_STORE, FreeWith<X509_STORE_free>>;
struct FreeStackAlone {
  void operator()(STACK_OF(X509) * stack) const { sk_X509_free(stack); }
};
using CertificateStack = std::unique_ptr<STACK_OF(X509), FreeStackAlone>;

namespace {

Bio reader_of(const std::string& pem) {
  return Bio(BIO_new_mem_buf(pem.data(), static_cast<int>(pem.size())));
}

// OpenSSL would otherwise ask for a passphrase on the terminal.
int no_passphrase(char*, int, int, void*) { return -1; }

std::vector<Certificate> parse_certificates(const std::string& pem) {
  const Bio reader = reader_of(pem);
  std::vector<Certificate> certificates;
  while (X509* next = PEM_read_bio_X509(reader.get(), nullptr, no_passphrase, nullptr)) {
    certificates.emplace_back(next);
  }
  ERR_clear_error();
  return certificates;
}

Key parse_key(const std::string& pem) {
  Key key(PEM_read_bio_PrivateKey(reader_of(pem).get(), nullptr, no_passphrase, nullptr));
  ERR_clear_error();
  return key;
}

TrustStore make_trust(const std::string& ca_pem) {
  TrustStore trust(X509_STORE_new());
  if (ca_pem.empty()) X509_STORE_set_default_paths(trust.get());
  for (const auto& authority : parse_certificates(ca_pem)) {
    X509_STORE_add_cert(trust.get(), authority.get());
  }
  return trust;
}

// Sends the expected host name, if it is no address, as SNI. This hook is the only one that sees
// every connection before its first byte, those through a proxy included.
void announce_server_name(const SSL* connection, int event, int) {
  if (event != SSL_CB_HANDSHAKE_START) return;
  auto* starting = const_cast<SSL*>(connection);
  const char* name = X509_VERIFY_PARAM_get0_host(SSL_get0_param(starting), 0);
  if (name != nullptr) SSL_set_tlsext_host_name(starting, name);
}

const char* remedy_for(int verify_error) {
  switch (verify_error) {
    case X509_V_ERR_HOSTNAME_MISMATCH:
    case X509_V_ERR_IP_ADDRESS_MISMATCH: return "use a name that it has, or set tls-server-name";
    case X509_V_ERR_CERT_HAS_EXPIRED:
    case X509_V_ERR_CERT_NOT_YET_VALID: return "check this machine's clock, or renew it";
    default: return "set certificate-authority to the cluster's CA";
  }
}

}  // namespace

std::string authorities_problem(const std::string& pem) {
  return parse_certificates(pem).empty() ? "holds no PEM certificate" : "";
}

std::string certificate_problem(const ClientCertificate& certificate) {
  const auto chain = parse_certificates(certificate.chain_pem);
  if (chain.empty()) return "the client certificate is not a PEM certificate";
  const Key key = parse_key(certificate.key_pem);
  if (!key) return "the client key is not a PEM key without a passphrase";
  const bool paired = X509_check_private_key(chain.front().get(), key.get()) == 1;
  ERR_clear_error();
  return paired ? "" : "the client key does not belong to the client certificate";
}

struct TlsSettings::State {
  static int verify(X509_STORE_CTX* check, void* self) {
    State& state = *static_cast<State*>(self);
    X509_STORE_CTX_set_verify_cb(check, [](int passed, X509_STORE_CTX*) { return passed; });
    state.refusal.clear();
    if (state.reload_authorities())
      X509_STORE_CTX_set0_trusted_stack(check, state.reloaded_stack.get());
    if (X509_verify_cert(check) == 1) return 1;
    const int error = X509_STORE_CTX_get_error(check);
    state.refusal = fmt::format("its certificate is not valid for {} ({}); {}", state.name,
                                X509_verify_cert_error_string(error), remedy_for(error));
    return 0;
  }

  // A cluster's CA can be rotated. A file that is missing or half written changes nothing.
  bool reload_authorities() {
    const auto pem = ca_file.empty() ? Result<std::string>(ca_pem) : read_file(ca_file);
    if (pem.ok() && pem.value() != ca_pem && authorities_problem(pem.value()).empty()) {
      ca_pem = pem.value();
      reloaded = parse_certificates(ca_pem);
      reloaded_stack.reset(sk_X509_new_null());
      for (const auto& authority : reloaded) sk_X509_push(reloaded_stack.get(), authority.get());
    }
    return reloaded_stack != nullptr;
  }

  std::string name;
  TrustStore trust;
  std::filesystem::path ca_file;
  std::string ca_pem;
  std::vector<Certificate> reloaded;
  CertificateStack reloaded_stack;
  std::vector<Certificate> chain;
  Key key;
  std::string refusal;
};

TlsSettings::TlsSettings(const Endpoint& endpoint, const std::string& host,
                         const std::optional<ClientCertificate>& certificate)
    : state_(std::make_unique<State>()) {
  state_->name = endpoint.tls_server_name.empty() ? host : endpoint.tls_server_name;
  state_->trust = make_trust(endpoint.ca_pem);
  state_->ca_file = endpoint.ca_file;
  state_->ca_pem = endpoint.ca_pem;
  if (!certificate) return;
  if (const auto problem = certificate_problem(*certificate); !problem.empty()) {
    throw ConfigError(problem);
  }
  state_->chain = parse_certificates(certificate->chain_pem);
  state_->key = parse_key(certificate->key_pem);
}

TlsSettings::~TlsSettings() = default;

void TlsSettings::apply(SSL_CTX* context) {
  SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
  SSL_CTX_set_mode(context, SSL_MODE_RELEASE_BUFFERS);
  // Not the context's general store, which a library may still replace or add to.
  SSL_CTX_set1_verify_cert_store(context, state_->trust.get());
  SSL_CTX_set_cert_verify_callback(context, State::verify, state_.get());
  SSL_CTX_set_info_callback(context, announce_server_name);

  // As in kubectl, any configured certificate is an anchor, and a common name is no host name.
  X509_VERIFY_PARAM* checks = SSL_CTX_get0_param(context);
  X509_VERIFY_PARAM_set_flags(checks, X509_V_FLAG_PARTIAL_CHAIN);
  X509_VERIFY_PARAM_set_hostflags(
      checks, X509_CHECK_FLAG_NEVER_CHECK_SUBJECT | X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);
  const std::string& name = state_->name;
  bool usable = X509_VERIFY_PARAM_set1_ip_asc(checks, name.c_str()) == 1 ||
                X509_VERIFY_PARAM_set1_host(checks, name.data(), name.size()) == 1;

  for (const Certificate& link : state_->chain) {
    usable = usable && (link == state_->chain.front()
                            ? SSL_CTX_use_certificate(context, link.get()) == 1 &&
                                  SSL_CTX_use_PrivateKey(context, state_->key.get()) == 1
                            : SSL_CTX_add1_chain_cert(context, link.get()) == 1);
  }
  const char* reason = ERR_reason_error_string(ERR_peek_last_error());
  ERR_clear_error();
  if (!usable) {
    throw ConfigError(fmt::format("OpenSSL refuses the server name or the client certificate: {}",
                                  reason != nullptr ? reason : "no reason given"));
  }
}

const std::string& TlsSettings::refusal() const { return state_->refusal; }

}  // namespace kube::detail
