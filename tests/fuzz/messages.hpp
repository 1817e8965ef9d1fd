#pragma once

#include <vector>

#include "tidemark/io/message.hpp"

namespace tidemark::fuzz {

/// Whether the message is good. A scan and the plain decoder must agree on that, and on its values.
bool decodes_alike(const PayloadFormat& format, const std::vector<Field>& fields, const Message& message);

}  // namespace tidemark::fuzz
