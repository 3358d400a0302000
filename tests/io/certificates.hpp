#pragma once

#include "scratch_folder.hpp"

#include <openssl/pem.h>
#include <openssl/x509v3.h>

#include <memory>
#include <string>

struct identity {
  std::string certificate;
  std::string key;
};

/// A certificate authority that lasts for one run, with its files in a folder of its own.
class authority {
 public:
  authority() : root_(sign(key_.get(), NID_basic_constraints, "critical,CA:TRUE", day)) {
    PEM_write_bio_X509(create(file()).get(), root_.get());
  }

  [[nodiscard]] std::string file() const { return folder_ / "authority.pem"; }

  /// `names` is as `DNS:example.test,IP:127.0.0.1`.
  identity issue(const std::string& names, long seconds_left = day) {
    const owned<EVP_PKEY> key = make_key();
    const owned<X509> certificate = sign(key.get(), NID_subject_alt_name, names, seconds_left);
    identity files{folder_ / (std::to_string(serial_) + ".pem"), folder_ / (std::to_string(serial_) + ".key")};
    PEM_write_bio_X509(create(files.certificate).get(), certificate.get());
    PEM_write_bio_PrivateKey(create(files.key).get(), key.get(), nullptr, nullptr, 0, nullptr, nullptr);
    return files;
  }

 private:
  template <class T>
  using owned = std::unique_ptr<T, void (*)(T*)>;

  static constexpr long day = 86400;

  static owned<EVP_PKEY> make_key() { return {EVP_EC_gen("P-256"), &EVP_PKEY_free}; }
  static owned<BIO> create(const std::string& path) { return {BIO_new_file(path.c_str(), "w"), &BIO_vfree}; }

  owned<X509> sign(EVP_PKEY* subject_key, int extension, const std::string& value, long seconds_left) {
    owned<X509> made(X509_new(), &X509_free);
    const auto set_name = [](X509_NAME* name, const std::string& text) {
      X509_NAME_add_entry_by_NID(name, NID_organizationName, MBSTRING_ASC,
                                 reinterpret_cast<const unsigned char*>(text.c_str()), -1, -1, 0);
    };
    X509_set_version(made.get(), X509_VERSION_3);
    ASN1_INTEGER_set(X509_get_serialNumber(made.get()), ++serial_);
    set_name(X509_get_issuer_name(made.get()), file());
    set_name(X509_get_subject_name(made.get()), subject_key == key_.get() ? file() : "subject");
    X509_gmtime_adj(X509_getm_notBefore(made.get()), -day);
    X509_gmtime_adj(X509_getm_notAfter(made.get()), seconds_left);
    X509_set_pubkey(made.get(), subject_key);
    const owned<X509_EXTENSION> added(X509V3_EXT_conf_nid(nullptr, nullptr, extension, value.c_str()),
                                      &X509_EXTENSION_free);
    if (X509_add_ext(made.get(), added.get(), -1) != 1 || X509_sign(made.get(), key_.get(), EVP_sha256()) <= 0) {
      throw std::runtime_error("cannot make a certificate with " + value);
    }
    return made;
  }

  scratch_folder folder_;
  long serial_ = 0;
  owned<EVP_PKEY> key_ = make_key();
  owned<X509> root_;
};
