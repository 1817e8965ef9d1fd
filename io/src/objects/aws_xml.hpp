#pragma once

#include <fmt/core.h>
#include <boost/property_tree/xml_parser.hpp>

#include <sstream>
#include <string>

#include "text/text.hpp"
#include "tidemark/io/detail/http.hpp"

namespace tidemark::io::detail {

using Xml = boost::property_tree::ptree;

/// Empty unless the reply is XML.
[[nodiscard]] inline Xml xml_of(const HttpReply& reply) try {
  std::istringstream text{std::string(trim(reply.body))};
  Xml xml;
  boost::property_tree::read_xml(text, xml);
  return xml;
} catch (const boost::property_tree::xml_parser_error&) {
  return {};
}

[[nodiscard]] inline std::string aws_error_code(const HttpReply& reply) {
  const Xml xml = xml_of(reply);
  return xml.get_child("ErrorResponse", xml).get("Error.Code", "");
}

/// Whether an error is worth another attempt, though its status blames the client.
[[nodiscard]] inline bool is_passing_aws_error(const HttpReply& reply) {
  const std::string code = aws_error_code(reply);
  return code == "RequestTimeout" || code == "OperationAborted" || code == "Throttling" ||
         code == "IDPCommunicationError";
}

/// Safe to show. The rest of Amazon's errors is left out, since it repeats the request with its token.
[[nodiscard]] inline std::string describe_aws_error(const HttpReply& reply) {
  const Xml xml = xml_of(reply);
  const Xml& error = xml.get_child("ErrorResponse", xml);
  std::string said = fmt::format("HTTP {}", reply.status);
  for (const char* part : {"Error.Code", "Error.Message"}) {
    if (const std::string text = error.get(part, ""); !text.empty())
      append_printable(said += ": ", text, false);
  }
  return said;
}

}  // namespace tidemark::io::detail
