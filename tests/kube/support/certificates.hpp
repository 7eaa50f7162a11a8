#pragma once

#include <openssl/pem.h>
#include <openssl/x509v3.h>

#include <memory>
#include <string>

#include "kube/config.hpp"

namespace kube::test {

// A key and its certificate, made afresh so that the repository holds neither.
struct Identity {
  struct Options {
    const Identity* issuer = nullptr;  // None makes a self-signed authority.
    std::string alt_names;             // Such as "DNS:a.test,IP:127.0.0.1".
    bool authority = false;
    bool rsa = false;
    long seconds_left = 3600;
  };

  Identity(const std::string& name, const Options& options)
      : key(options.rsa ? EVP_PKEY_Q_keygen(nullptr, nullptr, "RSA", std::size_t{2048})
                        : EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", "P-256"),
            EVP_PKEY_free),
        certificate(X509_new(), X509_free) {
    X509* x509 = certificate.get();
    const Identity& issuer = options.issuer != nullptr ? *options.issuer : *this;
    X509_set_version(x509, X509_VERSION_3);
    X509_gmtime_adj(X509_getm_notBefore(x509), -7200);
    X509_gmtime_adj(X509_getm_notAfter(x509), options.seconds_left);
    X509_NAME_add_entry_by_txt(X509_get_subject_name(x509), "CN", MBSTRING_ASC,
                               reinterpret_cast<const unsigned char*>(name.c_str()), -1, -1, 0);
    X509_set_issuer_name(x509, X509_get_subject_name(issuer.certificate.get()));
    X509_set_pubkey(x509, key.get());
    if (options.authority || options.issuer == nullptr) extend(NID_basic_constraints, "CA:TRUE");
    if (!options.alt_names.empty()) extend(NID_subject_alt_name, options.alt_names);
    X509_sign(x509, issuer.key.get(), EVP_sha256());
  }

  [[nodiscard]] std::string pem() const {
    return printed([this](BIO* out) { PEM_write_bio_X509(out, certificate.get()); });
  }

  // As kind and k3s write it: "BEGIN RSA PRIVATE KEY" or "BEGIN EC PRIVATE KEY".
  [[nodiscard]] std::string key_pem() const {
    return printed([this](BIO* out) {
      PEM_write_bio_PrivateKey_traditional(out, key.get(), nullptr, nullptr, 0, nullptr, nullptr);
    });
  }

  [[nodiscard]] ClientCertificate pair() const { return {pem(), key_pem()}; }

  std::shared_ptr<EVP_PKEY> key;
  std::shared_ptr<X509> certificate;

 private:
  void extend(int kind, const std::string& value) const {
    X509_EXTENSION* extension = X509V3_EXT_conf_nid(nullptr, nullptr, kind, value.c_str());
    X509_add_ext(certificate.get(), extension, -1);
    X509_EXTENSION_free(extension);
  }

  static std::string printed(const auto& print) {
    const std::shared_ptr<BIO> out(BIO_new(BIO_s_mem()), BIO_free);
    print(out.get());
    std::string text(BIO_ctrl_pending(out.get()), '\0');
    BIO_read(out.get(), text.data(), static_cast<int>(text.size()));
    return text;
  }
};

}  // namespace kube::test
