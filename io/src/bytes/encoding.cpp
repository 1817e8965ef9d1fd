#include <fmt/core.h>
#include <unicode/ucnv.h>

#include <array>
#include <utility>

#include "text/text.hpp"
#include "tidemark/error.hpp"
#include "tidemark/io/detail/advice.hpp"
#include "tidemark/io/detail/byte_stream.hpp"

namespace tidemark::io::detail {
namespace {

icu::LocalUConverterPointer open_converter(const std::string& encoding) {
  UErrorCode status = U_ZERO_ERROR;
  icu::LocalUConverterPointer converter(ucnv_open(encoding.c_str(), &status));
  // By default ICU replaces what it cannot read, and says nothing.
  ucnv_setToUCallBack(converter.getAlias(), UCNV_TO_U_CALLBACK_STOP, nullptr, nullptr, nullptr, &status);
  if (status > U_ZERO_ERROR) {
    throw InvalidPipeline(
        advice("there is no encoding {}; give --encoding a name such as windows-1252 or utf-16",
               in_quotes(encoding)));
  }
  return converter;
}

class Transcoder final : public ByteTransform {
 public:
  explicit Transcoder(std::string encoding) : encoding_(std::move(encoding)) {}

  bool step(std::string_view& in, std::span<char>& out, bool last) override {
    const char* from = in.data();
    char* to = out.data();
    UErrorCode status = U_ZERO_ERROR;
    ucnv_convertEx(utf8_.getAlias(), source_.getAlias(), &to, to + out.size(), &from, from + in.size(),
                   pivot_.data(), &pivot_begin_, &pivot_end_, pivot_.data() + pivot_.size(), 0,
                   static_cast<UBool>(last), &status);
    in.remove_prefix(from - in.data());
    out = out.subspan(to - out.data());
    if (status == U_BUFFER_OVERFLOW_ERROR) return false;
    if (status > U_ZERO_ERROR) {
      throw BadInput(advice("the text is not all {}; give --encoding the encoding that it has", encoding_));
    }
    return last;
  }

 private:
  std::string encoding_;
  icu::LocalUConverterPointer source_ = open_converter(encoding_);
  icu::LocalUConverterPointer utf8_ = open_converter("UTF-8");
  std::array<UChar, 1024> pivot_{};
  UChar* pivot_begin_ = pivot_.data();
  UChar* pivot_end_ = pivot_.data();
};

}  // namespace

std::unique_ptr<ByteTransform> transcoder_from(const std::string& encoding) {
  // UTF-8 is checked record by record, so that one bad byte spoils only its own.
  if (encoding.empty() || ucnv_compareNames(encoding.c_str(), "UTF-8") == 0) return nullptr;
  return std::make_unique<Transcoder>(encoding);
}

}  // namespace tidemark::io::detail
