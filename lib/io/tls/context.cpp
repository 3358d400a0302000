#include <heddle/io/tls.hpp>

#include "errors.hpp"

#include <openssl/err.h>
#include <openssl/ssl.h>

namespace heddle::io {

namespace {

void require(bool done, std::string_view action, std::string_view subject = {}) {
  if (!done) detail::throw_error(detail::take_tls_error(), action, subject);
}

std::shared_ptr<SSL_CTX> make_context(const SSL_METHOD* method) {
  ERR_clear_error();
  std::shared_ptr<SSL_CTX> made(SSL_CTX_new(method), &SSL_CTX_free);
  require(made != nullptr && SSL_CTX_set_min_proto_version(made.get(), TLS1_2_VERSION) == 1, "making a TLS context");
  // Without renegotiation a write never has to read, so a reader and a writer cannot hold each other up.
  SSL_CTX_set_options(made.get(), SSL_OP_NO_RENEGOTIATION);
  SSL_CTX_set_mode(made.get(), SSL_MODE_RELEASE_BUFFERS);
  SSL_CTX_set_read_ahead(made.get(), 1);
  // By default an encrypted key makes OpenSSL ask the terminal for a password, and wait.
  SSL_CTX_set_default_passwd_cb(made.get(), [](char*, int, int, void*) { return -1; });
  return made;
}

void load_identity(SSL_CTX* context, const std::string& chain, const std::string& key) {
  require(SSL_CTX_use_certificate_chain_file(context, chain.c_str()) == 1, "loading the certificate", chain);
  require(SSL_CTX_use_PrivateKey_file(context, key.c_str(), SSL_FILETYPE_PEM) == 1 &&
              SSL_CTX_check_private_key(context) == 1,
          "loading the key", key);
}

void load_trusted(SSL_CTX* context, const std::string& path) {
  require(SSL_CTX_load_verify_file(context, path.c_str()) == 1, "loading the authorities", path);
}

using protocol_list = std::vector<unsigned char>;

/// As ALPN sends them: each name after its length.
protocol_list encode(const std::vector<std::string>& protocols) {
  protocol_list list;
  for (const std::string& name : protocols) {
    if (name.empty() || name.size() > 255) {
      detail::throw_error(std::make_error_code(std::errc::invalid_argument), "naming the protocol", name);
    }
    list.push_back(static_cast<unsigned char>(name.size()));
    list.insert(list.end(), name.begin(), name.end());
  }
  return list;
}

int choose_protocol(SSL* /*connection*/, const unsigned char** chosen, unsigned char* length,
                    const unsigned char* offered, unsigned offered_size, void* argument) {
  const auto& ours = *static_cast<const protocol_list*>(argument);
  const int found = SSL_select_next_proto(const_cast<unsigned char**>(chosen), length, ours.data(),
                                          static_cast<unsigned>(ours.size()), offered, offered_size);
  return found == OPENSSL_NPN_NEGOTIATED ? SSL_TLSEXT_ERR_OK : SSL_TLSEXT_ERR_ALERT_FATAL;
}

}  // namespace

tls_context tls_context::client(const tls_client_options& options) {
  std::shared_ptr<SSL_CTX> made = make_context(TLS_client_method());
  SSL_CTX* const context = made.get();
  if (!options.insecure_skip_verification) {
    SSL_CTX_set_verify(context, SSL_VERIFY_PEER, nullptr);
    if (options.trusted_file.empty()) {
      require(SSL_CTX_set_default_verify_paths(context) == 1, "loading the system's authorities");
    } else {
      load_trusted(context, options.trusted_file);
    }
  }
  if (!options.certificate_file.empty() || !options.key_file.empty()) {
    load_identity(context, options.certificate_file, options.key_file);
  }
  const protocol_list offered = encode(options.protocols);
  require(SSL_CTX_set_alpn_protos(context, offered.data(), static_cast<unsigned>(offered.size())) == 0,
          "offering protocols");
  return tls_context(std::move(made));
}

tls_context tls_context::server(const tls_server_options& options) {
  struct parts {
    protocol_list protocols;
    std::shared_ptr<SSL_CTX> context;
  };
  const auto made = std::make_shared<parts>(parts{encode(options.protocols), make_context(TLS_server_method())});
  SSL_CTX* const context = made->context.get();
  load_identity(context, options.certificate_file, options.key_file);
  if (!made->protocols.empty()) SSL_CTX_set_alpn_select_cb(context, &choose_protocol, &made->protocols);
  // A session sends its ticket later.
  SSL_CTX_set_num_tickets(context, 0);
  if (!options.client_trusted_file.empty()) {
    load_trusted(context, options.client_trusted_file);
    SSL_CTX_set_client_CA_list(context, SSL_load_client_CA_file(options.client_trusted_file.c_str()));
    SSL_CTX_set_verify(context, SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT, nullptr);
    // Without an id, a client that tries to resume is refused.
    constexpr unsigned char id = 0;
    SSL_CTX_set_session_id_context(context, &id, 1);
  }
  return tls_context({made, context});
}

}  // namespace heddle::io
