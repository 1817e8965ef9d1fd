#include "http/google_key.hpp"

#include <fmt/core.h>
#include <openssl/evp.h>
#include <openssl/pem.h>

#include <algorithm>
#include <chrono>
#include <fstream>
#include <memory>
#include <sstream>

#include "text/text.hpp"
#include "tidemark/io/detail/advice.hpp"
#include "tidemark/io/detail/descriptor.hpp"
#include "tidemark/io/detail/http.hpp"
#include "tidemark/io/detail/json.hpp"

namespace tidemark::io::detail {
namespace {

template <class T>
using Owned = std::unique_ptr<T, void (*)(T*)>;

const unsigned char* bytes_of(const std::string& text) {
  return reinterpret_cast<const unsigned char*>(text.data());
}

unsigned char* bytes_of(std::string& text) { return reinterpret_cast<unsigned char*>(text.data()); }

std::string base64_url(const std::string& bytes) {
  std::string text(4 * (bytes.size() / 3 + 1) + 1, '\0');
  text.resize(EVP_EncodeBlock(bytes_of(text), bytes_of(bytes), static_cast<int>(bytes.size())));
  std::ranges::replace(text, '+', '-');
  std::ranges::replace(text, '/', '_');
  std::erase(text, '=');
  return text;
}

/// Empty unless `pem` is an RSA key that needs no passphrase.
std::string rs256_signature(const std::string& message, const std::string& pem) {
  const Owned<BIO> input(BIO_new_mem_buf(pem.data(), static_cast<int>(pem.size())), BIO_vfree);
  const auto no_passphrase = [](char*, int, int, void*) { return -1; };
  const Owned<EVP_PKEY> key(PEM_read_bio_PrivateKey(input.get(), nullptr, no_passphrase, nullptr),
                            EVP_PKEY_free);
  if (!key || EVP_PKEY_is_a(key.get(), "RSA") != 1) return {};

  const Owned<EVP_MD_CTX> context(EVP_MD_CTX_new(), EVP_MD_CTX_free);
  std::string signature(EVP_PKEY_get_size(key.get()), '\0');
  std::size_t size = signature.size();
  const bool done =
      EVP_DigestSignInit(context.get(), nullptr, EVP_sha256(), nullptr, key.get()) == 1 &&
      EVP_DigestSign(context.get(), bytes_of(signature), &size, bytes_of(message), message.size()) == 1;
  return signature.substr(0, done ? size : 0);
}

}  // namespace

GoogleKey::GoogleKey(const std::string& path) : path_(path) {
  if (trim(path).starts_with('{'))
    throw InvalidPipeline("the key file is given as its contents; give the path of a file that has them");
  const std::ifstream file(path);
  if (!file) refuse(fmt::format("cannot be read: {}", system_message(errno)));
  json_ = parse_json((std::ostringstream() << file.rdbuf()).str()).value_or(Value{});

  token_url_ = text_of(member_of(json_, "token_uri"));
  if (token_url_.empty()) token_url_ = "https://oauth2.googleapis.com/token";
  if (!is_base_url(token_url_) || !is_confidential(token_url_))
    refuse("has a token_uri that is not an https:// address; download the key again");
  static_cast<void>(grant("", {}));  // So that what is wrong with it shows before the run.
}

std::string GoogleKey::grant(std::string_view scope, Timestamp now) const {
  const std::string_view type = field("type");
  if (type == "service_account") {
    return fmt::format("grant_type={}&assertion={}",
                       url_escaped("urn:ietf:params:oauth:grant-type:jwt-bearer"), signed_claims(scope, now));
  }
  if (type != "authorized_user") {
    refuse(
        advice("is of the type {}, which needs Google's own tools; give --google-token-command "
               "'gcloud auth print-access-token'",
               in_quotes(type)));
  }
  std::string form = "grant_type=refresh_token";
  for (const char* name : {"client_id", "client_secret", "refresh_token"})
    form += fmt::format("&{}={}", name, url_escaped(field(name)));
  return form;
}

/// A JSON Web Token.
std::string GoogleKey::signed_claims(std::string_view scope, Timestamp now) const {
  using namespace std::chrono;
  const seconds issued = floor<seconds>(now).time_since_epoch();
  const Value header = Value::object({{"alg", Value::text("RS256")},
                                      {"typ", Value::text("JWT")},
                                      {"kid", Value::text(field("private_key_id"))}});
  const Value claims = Value::object({{"iss", Value::text(field("client_email"))},
                                      {"scope", Value::text(scope)},
                                      {"aud", Value::text(token_url_)},
                                      {"iat", Value::integer(issued.count())},
                                      {"exp", Value::integer((issued + 1h).count())}});
  const std::string message = base64_url(to_json(header)) + '.' + base64_url(to_json(claims));
  const std::string signature = rs256_signature(message, std::string(field("private_key")));
  if (signature.empty()) refuse("has a private_key that is no RSA key; download the key again");
  return message + '.' + base64_url(signature);
}

std::string_view GoogleKey::field(const char* name) const {
  const std::string_view text = text_of(member_of(json_, name));
  if (text.empty()) refuse(fmt::format("has no \"{}\"; give a service account's key, in JSON", name));
  return text;
}

void GoogleKey::refuse(std::string_view fault) const {
  throw InvalidPipeline(fmt::format("the key file {} {}", path_, fault));
}

}  // namespace tidemark::io::detail
