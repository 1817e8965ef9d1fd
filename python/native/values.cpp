#include "values.hpp"

#include <datetime.h>
#include <fmt/core.h>

#include <chrono>

#include "tidemark/io/detail/conversions.hpp"
#include "tidemark/io/detail/decimal.hpp"

namespace tidemark::python {
namespace {

using io::detail::Zone;
using Kind = Value::Kind;

/// A dict may hold itself.
constexpr int deepest_value = 100;

void import_datetime() {
  if (PyDateTimeAPI == nullptr) PyDateTime_IMPORT;
  if (PyDateTimeAPI == nullptr) throw nb::python_error();
}

nb::object type_named(const char* module, const char* name) {
  return nb::module_::import_(module).attr(name);
}

PyObject* decode_utf8(std::string_view text, const char* errors) {
  return PyUnicode_DecodeUTF8(text.data(), static_cast<Py_ssize_t>(text.size()), errors);
}

nb::object text_to_python(std::string_view text) {
  if (PyObject* const decoded = decode_utf8(text, nullptr)) return nb::steal(decoded);
  PyErr_Clear();
  return nb::bytes(text.data(), text.size());
}

/// One that is beyond the years of a `datetime` is text.
nb::object time_to_python(const Value& value) {
  using namespace std::chrono;
  const Timestamp time = value.as_time();
  if (time < sys_days{year{1} / January / 1} || time >= sys_days{year{10'000} / January / 1})
    return text_to_python(to_string(value));
  import_datetime();
  const year_month_day date{floor<days>(time)};
  const hh_mm_ss clock{time - floor<days>(time)};
  const auto number = [](auto part) { return static_cast<int>(part); };
  return checked(PyDateTimeAPI->DateTime_FromDateAndTime(
      int{date.year()}, number(unsigned{date.month()}), number(unsigned{date.day()}),
      number(clock.hours().count()), number(clock.minutes().count()), number(clock.seconds().count()),
      number(microseconds{clock.subseconds()}.count()), PyDateTime_TimeZone_UTC,
      PyDateTimeAPI->DateTimeType));
}

nb::object decimal_to_python(const Value& value) {
  if (io::detail::is_real_in_full(value)) return nb::float_(value.as_real());
  return type_named("decimal", "Decimal")(text_to_python(value.as_text()));
}

std::string_view text_in(nb::handle text) {
  Py_ssize_t size = 0;
  const char* const bytes = PyUnicode_AsUTF8AndSize(text.ptr(), &size);
  if (bytes == nullptr) throw nb::python_error();
  return {bytes, static_cast<std::size_t>(size)};
}

Value integer_in(nb::handle number) {
  int overflow = 0;
  const std::int64_t small = PyLong_AsLongLongAndOverflow(number.ptr(), &overflow);
  if (overflow == 0) return Value::integer(small);
  return Value::big_integer(text_in(checked(PyNumber_ToBase(number.ptr(), 10))));
}

/// In whole milliseconds, and the microseconds that are left.
std::pair<Duration, int> length_of(nb::handle delta) {
  using namespace std::chrono;
  const int finest = PyDateTime_DELTA_GET_MICROSECONDS(delta.ptr());
  return {Duration{days{PyDateTime_DELTA_GET_DAYS(delta.ptr())}} +
              seconds{PyDateTime_DELTA_GET_SECONDS(delta.ptr())} + milliseconds{finest / 1000},
          finest % 1000};
}

Value duration_in(nb::handle delta) {
  const auto [whole, rest] = length_of(delta);
  if (rest == 0) return Value::integer(whole.count());
  return Value::real(static_cast<double>(whole.count()) + rest / 1000.0);
}

Value time_in(nb::handle object, const Zone& zone) {
  using namespace std::chrono;
  PyObject* const time = object.ptr();
  // The `NaT` of pandas is a `datetime` that differs from itself.
  if (!PyDateTime_CheckExact(time) && checked(PyObject_RichCompare(time, time, Py_NE)).is(Py_True)) return {};
  const sys_days date{year{PyDateTime_GET_YEAR(time)} / PyDateTime_GET_MONTH(time) /
                      PyDateTime_GET_DAY(time)};
  const Timestamp shown =
      date + hours{PyDateTime_DATE_GET_HOUR(time)} + minutes{PyDateTime_DATE_GET_MINUTE(time)} +
      seconds{PyDateTime_DATE_GET_SECOND(time)} + milliseconds{PyDateTime_DATE_GET_MICROSECOND(time) / 1000};
  const nb::object offset = object.attr("utcoffset")();
  return Value::time(offset.is_none() ? zone.when_showing(shown) : shown - length_of(offset).first);
}

/// A scalar or an array of NumPy's. Its `tolist` would make bare numbers of times in nanoseconds.
nb::object without_numpy(nb::handle object) {
  std::string type = nb::str(nb::getattr(object, "dtype", nb::none())).c_str();
  if (!type.ends_with("64[ns]")) return object.attr("tolist")();
  type.replace(type.rfind('['), std::string::npos, "[us]");
  return object.attr("astype")(type.c_str()).attr("tolist")();
}

class ValueReader {
 public:
  explicit ValueReader(const Zone& zone) : zone_(zone) {}

  Value read(nb::handle object, int depth = 0) const {
    PyObject* const raw = object.ptr();
    if (object.is_none()) return {};
    if (PyUnicode_Check(raw)) return Value::text(text_in(object));
    if (PyBool_Check(raw)) return Value::boolean(raw == Py_True);
    if (PyLong_Check(raw)) return integer_in(object);
    if (PyFloat_Check(raw)) return Value::real(PyFloat_AsDouble(raw));
    if (depth == deepest_value)
      throw_python(PyExc_ValueError, "a record nests too deeply; does it hold itself?");
    if (PyDict_Check(raw)) return object_in(nb::borrow<nb::dict>(object), depth + 1);
    if (PyList_Check(raw) || PyTuple_Check(raw)) return list_in(object, depth + 1);
    return read_rare(object, depth + 1);
  }

 private:
  Value object_in(const nb::dict& dict, int depth) const {
    std::vector<Member> members;
    members.reserve(dict.size());
    for (const auto [key, value] : dict) {
      if (!PyUnicode_Check(key.ptr())) {
        throw_python(PyExc_TypeError, fmt::format("a field's name is of the type {}; make it a str",
                                                  nb::inst_name(key).c_str()));
      }
      members.push_back({std::string(text_in(key)), read(value, depth)});
    }
    return Value::object(std::move(members));
  }

  Value list_in(nb::handle sequence, int depth) const {
    std::vector<Value> items;
    for (const nb::handle item : sequence) items.push_back(read(item, depth));
    return Value::list(std::move(items));
  }

  Value read_rare(nb::handle object, int depth) const {
    PyObject* const raw = object.ptr();
    import_datetime();
    if (PyDateTime_Check(raw)) return time_in(object, zone_);
    if (PyDelta_Check(raw)) return duration_in(object);
    if (PyDate_Check(raw) || PyTime_Check(raw)) return Value::text(text_in(object.attr("isoformat")()));
    if (PyBytes_Check(raw)) return Value::text({PyBytes_AsString(raw), nb::len(object)});
    if (nb::isinstance(object, type_named("decimal", "Decimal")))
      return io::detail::parse_number(text_in(nb::str(object)));
    if (nb::isinstance(object, type_named("uuid", "UUID"))) return Value::text(text_in(nb::str(object)));
    if (nb::isinstance(object, type_named("collections.abc", "Mapping")))
      return read(type_named("builtins", "dict")(object), depth);
    if (nb::hasattr(object, "tolist")) return read(without_numpy(object), depth);
    if (std::string_view(nb::inst_name(object).c_str()).ends_with(".NAType")) return {};  // That of pandas.
    throw_python(
        PyExc_TypeError,
        fmt::format("a record cannot hold a value of the type {}; give None, a bool, a number, text, a "
                    "datetime, a list or a dict",
                    nb::inst_name(object).c_str()));
  }

  const Zone& zone_;
};

}  // namespace

nb::object to_python(const Value& value) {
  switch (value.kind()) {
    case Kind::null: return nb::none();
    case Kind::boolean: return nb::bool_(value.as_boolean());
    case Kind::integer: return nb::int_(value.as_integer());
    case Kind::real: return nb::float_(value.as_real());
    case Kind::time: return time_to_python(value);
    case Kind::text:
    case Kind::cell: return text_to_python(value.as_text());
    case Kind::big_integer: return type_named("builtins", "int")(text_to_python(value.as_text()));
    case Kind::decimal: return decimal_to_python(value);
    case Kind::object: return DictMaker()(value);
    case Kind::list: break;
  }
  nb::list items;
  for (const Value& item : value.as_list()) items.append(to_python(item));
  return items;
}

nb::object message_to_python(std::string_view text) { return checked(decode_utf8(text, "backslashreplace")); }

Value from_python(nb::handle object, const Zone& zone) { return ValueReader(zone).read(object); }

Value record_from_python(nb::handle object, const Zone& zone) {
  if (!PyDict_Check(object.ptr()) && !nb::isinstance(object, type_named("collections.abc", "Mapping"))) {
    throw_python(PyExc_TypeError, fmt::format("a record is of the type {}; give a dict of its fields",
                                              nb::inst_name(object).c_str()));
  }
  return from_python(object, zone);
}

nb::dict DictMaker::operator()(const Value& record) {
  const std::span<const Member> members = record.as_object();
  if (keys_.size() < members.size()) keys_.resize(members.size());
  nb::dict dict;
  for (std::size_t i = 0; i < members.size(); ++i) {
    auto& [name, key] = keys_[i];
    if (!key.is_valid() || name != members[i].name) {
      name = members[i].name;
      key = message_to_python(name);
    }
    dict[key] = to_python(members[i].value);
  }
  return dict;
}

}  // namespace tidemark::python
