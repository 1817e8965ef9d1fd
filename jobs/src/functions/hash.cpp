#include <openssl/evp.h>

#include <boost/algorithm/hex.hpp>

#include <array>
#include <iterator>
#include <memory>

#include "errors/refuse.hpp"
#include "functions/catalog.hpp"
#include "functions/characters.hpp"
#include "functions/conversions.hpp"

namespace tidemark::jobs {
namespace {

/// OpenSSL knows each digest by the name of its function.
Expression digest(const Call& call) {
  const std::shared_ptr<EVP_MD> method{EVP_MD_fetch(nullptr, call.syntax.name.c_str(), nullptr), EVP_MD_free};
  if (!method) refuse("this system's OpenSSL does not allow {}; use another hash", call.syntax.name);
  const auto hash = [method](const Value& value) -> std::string_view {
    const std::span<const char> bytes = value.as_text();
    std::array<unsigned char, EVP_MAX_MD_SIZE> sum{};
    unsigned size = 0;
    if (EVP_Digest(bytes.data(), bytes.size(), sum.data(), &size, method.get(), nullptr) != 1)
      throw Error("OpenSSL could not compute a hash");
    std::string& digits = text_buffer();
    boost::algorithm::hex_lower(sum.begin(), sum.begin() + size, std::back_inserter(digits));
    return digits;
  };
  return mapped(Type::text, hash, as_text(call.arguments[0]));
}

constexpr auto hash_table = std::to_array<Function>({
    {"md5", 1, 1, digest, "md5(email)", "the text's MD5 hash, in hexadecimal"},
    {"sha256", 1, 1, digest, "sha256(email)", "the text's SHA-256 hash, in hexadecimal"},
});

}  // namespace

std::span<const Function> hash_functions() { return hash_table; }

}  // namespace tidemark::jobs
