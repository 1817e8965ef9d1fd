#include "document.hpp"

#include <fmt/core.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>
#include <yaml-cpp/emitter.h>

#include <boost/algorithm/string/replace.hpp>

#include <cstdlib>

#include "bindings.hpp"
#include "tidemark/io/detail/names.hpp"
#include "tidemark/jobs/diagnostics.hpp"
#include "tidemark/jobs/job_file.hpp"
#include "tidemark/sinks/detail/table_checks.hpp"

namespace tidemark::python {
namespace {

using jobs::YamlNode;

jobs::Mark mark_of(nb::handle text) {
  if (!nb::hasattr(text, "mark")) return {};
  const auto [line, column] = nb::cast<std::pair<int, int>>(text.attr("mark"));
  return {line, column};
}

/// The bytes of a `str`, which need not be UTF-8 if it is a path.
std::string bytes_of(nb::handle text) {
  const nb::bytes bytes(checked(PyUnicode_AsEncodedString(text.ptr(), "utf-8", "surrogateescape")));
  return {bytes.c_str(), bytes.size()};
}

YamlNode node_of(nb::handle value, jobs::Mark around = {}) {
  YamlNode node{.mark = around};
  if (nb::isinstance<nb::dict>(value)) {
    node.kind = YamlNode::Kind::mapping;
    for (const auto [key, inner] : nb::borrow<nb::dict>(value)) {
      YamlNode& entry = node.children.emplace_back(node_of(inner, mark_of(key)));
      entry.key = bytes_of(key);
      entry.key_mark = mark_of(key);
    }
  } else if (nb::isinstance<nb::list>(value)) {
    node.kind = YamlNode::Kind::list;
    for (const nb::handle item : value) node.children.push_back(node_of(item, around));
  } else if (!value.is_none()) {
    node = {.kind = YamlNode::Kind::text, .mark = mark_of(value), .text = bytes_of(value)};
  }
  return node;
}

/// `marked(text, (line, column))` makes the text of a file.
nb::object document_of(const YamlNode& node, const std::string& path, nb::handle marked) {
  const auto text_of = [&](const std::string& text, jobs::Mark mark) {
    const nb::object plain = checked(PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "surrogateescape"));
    return mark.line > 0 ? marked(plain, nb::make_tuple(mark.line, mark.column)) : plain;
  };
  if (node.kind == YamlNode::Kind::empty) return nb::none();
  if (node.kind == YamlNode::Kind::text) return text_of(node.text, node.mark);
  if (node.kind == YamlNode::Kind::list) {
    nb::list items;
    for (const YamlNode& item : node.children) items.append(document_of(item, path, marked));
    return items;
  }
  nb::dict entries;
  for (const YamlNode& entry : node.children) {
    const nb::object key = text_of(entry.key, entry.key_mark);
    if (entries.contains(key)) {
      throw InvalidPipeline(fmt::format("{}:{}:{}: {} is given twice; remove one", path, entry.key_mark.line,
                                        entry.key_mark.column, entry.key));
    }
    entries[key] = document_of(entry, path, marked);
  }
  return entries;
}

nb::object load(nb::handle path, const std::vector<std::string>& settings, nb::handle marked) {
  YamlNode document = jobs::load_document(bytes_of(path));
  for (const std::string& setting : settings) jobs::apply_setting(document, setting);
  return document_of(document, bytes_of(path), marked);
}

void emit(const YamlNode& node, YAML::Emitter& out) {
  if (node.kind == YamlNode::Kind::empty) {
    out << YAML::Null;
  } else if (node.kind == YamlNode::Kind::text) {
    out << (node.is_from_file() ? node.text : boost::replace_all_copy(node.text, "${", "$${"));
  } else if (node.kind == YamlNode::Kind::list) {
    out << YAML::BeginSeq;
    for (const YamlNode& item : node.children) emit(item, out);
    out << YAML::EndSeq;
  } else {
    out << YAML::BeginMap;
    for (const YamlNode& entry : node.children) emit(entry, out << YAML::Key << entry.key << YAML::Value);
    out << YAML::EndMap;
  }
}

std::string to_yaml(nb::handle document) {
  YAML::Emitter out;
  emit(node_of(document), out);
  return std::string(out.c_str()) + '\n';
}

/// Throws what is wrong with the keys and values of some parts of a job, each by itself.
void check_parts(nb::handle document, nb::handle path) {
  jobs::JobSpec job = job_of(document, bytes_of(path));
  if (job.file) {
    std::erase_if(job.file->mistakes,
                  [](const jobs::Mistake& mistake) { return mistake.message.starts_with("the job "); });
  }
  jobs::Mistakes(job).raise();
}

nb::list describe(const jobs::Options& options) {
  nb::list all;
  for (const jobs::Option& option : options)
    all.append(nb::make_tuple(option.name, option.value, option.help, option.repeatable, option.secret));
  return all;
}

/// For each kind of part: the name, the placeholder, the help, and whether it repeats and may be secret.
nb::dict all_options() {
  jobs::JobSpec job = jobs::single_step_job();
  jobs::JoinSpec join;
  jobs::LookupSpec lookup;
  nb::dict kinds;
  kinds["source"] = describe(jobs::options(job.sources.front()));
  kinds["step"] = describe(jobs::options(job.steps.front()));
  kinds["join"] = describe(jobs::options(join));
  kinds["lookup"] = describe(jobs::options(lookup));
  kinds["sink"] = describe(jobs::options(job.sinks.front()));
  kinds["run"] = describe(jobs::options(job));
  return kinds;
}

std::optional<std::string> variable(const std::string& name) {
  const char* const value = secure_getenv(name.c_str());
  return value == nullptr ? std::nullopt : std::optional<std::string>{value};
}

}  // namespace

jobs::JobSpec job_of(nb::handle document, std::string path) {
  return jobs::read_job(node_of(document), {.path = std::move(path), .has_arguments = true}, variable);
}

void bind_documents(nb::module_& module) {
  module.def("load", load);
  module.def("to_yaml", to_yaml);
  module.def("check_parts", check_parts, nb::arg("document").none(), nb::arg("path"));
  module.def("options", all_options);
  module.def("suggest_name", [](std::string_view name, const std::vector<std::string>& names) {
    return suggest_name(name, names);
  });
  module.def("without_password", without_password);
  module.def("with_variables", [](std::string_view text) { return jobs::with_variables(text, variable); });
}

}  // namespace tidemark::python
