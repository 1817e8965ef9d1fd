#include <jni.h>

#include <array>
#include <clocale>
#include <limits>
#include <utility>

#include "tidemark/error.hpp"
#include "tidemark/flink/worker.hpp"
#include "tidemark/io/detail/advice.hpp"

// The native methods of `Native.java`. No exception may leave one: it would end the whole TaskManager.

namespace tidemark::flink {
namespace {

// As `JobError.java` has them.
constexpr jint failed = 1;
constexpr jint refused = 2;

/// Java has an exception of its own to throw, such as for want of memory.
class JavaThrows : public std::exception {};

struct Handle {
  Worker worker;
  std::string bytes;  ///< Kept for its capacity.
};

// NOLINTNEXTLINE(performance-no-int-to-ptr): Java keeps the pointer in a long.
Handle& handle_at(jlong address) { return *reinterpret_cast<Handle*>(address); }
Worker& worker_at(jlong address) { return handle_at(address).worker; }

template <class Reference>
Reference checked(Reference reference) {
  if (reference == nullptr) throw JavaThrows();
  return reference;
}

jsize java_size(std::size_t size) {
  if (size > std::numeric_limits<jsize>::max())
    throw Error("a packet or the state of a key group is over 2 GB; spread the records over more keys");
  return static_cast<jsize>(size);
}

jbyteArray to_java(JNIEnv* java, std::string_view bytes) {
  const jsize size = java_size(bytes.size());
  jbyteArray array = checked(java->NewByteArray(size));
  java->SetByteArrayRegion(array, 0, size, reinterpret_cast<const jbyte*>(bytes.data()));
  return array;
}

// A copy, since to pin the array for the length of a call would hold up the garbage collector.
std::string_view from_java(JNIEnv* java, jbyteArray array, jsize size, std::string& buffer) {
  if (std::cmp_less(buffer.size(), size)) buffer.resize(size);
  java->GetByteArrayRegion(array, 0, size, reinterpret_cast<jbyte*>(buffer.data()));
  if (java->ExceptionCheck() == JNI_TRUE) throw JavaThrows();
  return {buffer.data(), static_cast<std::size_t>(size)};
}

std::string_view from_java(JNIEnv* java, jbyteArray array, std::string& buffer) {
  return from_java(java, array, java->GetArrayLength(array), buffer);
}

void throw_in_java(JNIEnv* java, jint status, std::string_view message) noexcept try {
  jclass type = checked(java->FindClass("tidemark/flink/NativeException"));
  jmethodID make = checked(java->GetMethodID(type, "<init>", "(I[B)V"));
  jbyteArray text = to_java(java, message.substr(0, 1U << 20U));
  java->Throw(static_cast<jthrowable>(checked(java->NewObject(type, make, status, text))));
} catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): Java's own is pending.
}

/// The JVM takes on the user's locale, by which the C library would read months' names and numbers.
class PlainLocale {
 public:
  PlainLocale() = default;
  PlainLocale(const PlainLocale&) = delete;
  PlainLocale& operator=(const PlainLocale&) = delete;
  ~PlainLocale() { uselocale(previous_); }

 private:
  static inline locale_t plain = newlocale(LC_ALL_MASK, "C", nullptr);
  locale_t previous_ = uselocale(plain);
};

template <auto Function>
struct Guarded;

template <class Result, class... Arguments, Result (*Function)(JNIEnv*, Arguments...)>
struct Guarded<Function> {
  static Result call(JNIEnv* java, jclass /*type*/, Arguments... arguments) noexcept {
    try {
      const PlainLocale locale;
      return Function(java, arguments...);
    } catch (const JavaThrows&) {
      return Result();
    } catch (const InvalidPipeline& error) {
      throw_in_java(java, refused, error.what());
    } catch (const std::bad_alloc&) {
      throw_in_java(java, failed,
                    "a TaskManager has no memory left outside Java's heap; add memory or machines");
    } catch (const std::exception& error) {
      throw_in_java(java, failed, error.what());
    } catch (...) {
      throw_in_java(java, failed, "a step threw something that is no exception");
    }
    return Result();
  }
};

jlong create(JNIEnv* java, jbyteArray job, jint fragment, jint subtask, jintArray parallelisms) {
  std::vector<jint> counts(java->GetArrayLength(parallelisms));
  java->GetIntArrayRegion(parallelisms, 0, java_size(counts.size()), counts.data());
  std::string buffer;
  return reinterpret_cast<jlong>(
      new Handle{Worker(from_java(java, job, buffer), fragment, subtask, {counts.begin(), counts.end()})});
}

void close(JNIEnv* /*java*/, jlong handle) { delete &handle_at(handle); }

jint open(JNIEnv* java, jlong handle, jbyteArray name, jint partition) {
  auto& [worker, buffer] = handle_at(handle);
  return java_size(worker.open(std::string(from_java(java, name, buffer)), partition));
}

void read(JNIEnv* java, jlong handle, jint split, jbyteArray bytes, jint length) {
  auto& [worker, buffer] = handle_at(handle);
  worker.read(split, from_java(java, bytes, length, buffer));
}

void end(JNIEnv* /*java*/, jlong handle, jint split) { worker_at(handle).end(split); }

void idle(JNIEnv* /*java*/, jlong handle, jint split) {
  worker_at(handle).set_idle(split < 0 ? std::nullopt : std::optional<std::size_t>{split});
}

void tick(JNIEnv* /*java*/, jlong handle, jlong now) { worker_at(handle).tick(Timestamp{Duration{now}}); }

void take(JNIEnv* java, jlong handle, jbyteArray packet) {
  auto& [worker, buffer] = handle_at(handle);
  worker.take(from_java(java, packet, buffer));
}

void finish(JNIEnv* /*java*/, jlong handle) { worker_at(handle).finish(); }

jbyteArray poll(JNIEnv* java, jlong handle) {
  const std::optional<std::string> packet = worker_at(handle).poll();
  return packet ? to_java(java, *packet) : nullptr;
}

jlong watermark(JNIEnv* /*java*/, jlong handle) {
  return worker_at(handle).watermark().time_since_epoch().count();
}

jlongArray counters(JNIEnv* java, jlong handle) {
  const std::vector<std::uint64_t> counts = worker_at(handle).counters();
  const jsize size = java_size(counts.size());
  jlongArray array = checked(java->NewLongArray(size));
  java->SetLongArrayRegion(array, 0, size, reinterpret_cast<const jlong*>(counts.data()));
  return array;
}

jobjectArray save(JNIEnv* java, jlong handle) {
  std::vector<std::string> parts = worker_at(handle).save();
  const jsize size = java_size(parts.size());
  jobjectArray array = checked(java->NewObjectArray(size, checked(java->FindClass("[B")), nullptr));
  for (jsize i = 0; i < size; ++i) {
    const std::string bytes = std::move(parts[i]);
    jbyteArray part = to_java(java, bytes);
    java->SetObjectArrayElement(array, i, part);
    java->DeleteLocalRef(part);
  }
  return array;
}

void restore(JNIEnv* java, jlong handle, jbyteArray saved) {
  std::string buffer;
  worker_at(handle).restore(from_java(java, saved, buffer));
}

template <auto Function>
JNINativeMethod method(const char* name, const char* signature) {
  return {const_cast<char*>(name), const_cast<char*>(signature),
          reinterpret_cast<void*>(&Guarded<Function>::call)};
}

bool register_methods(JNIEnv* java) {
  const std::array methods{method<create>("create", "([BII[I)J"),
                           method<close>("close", "(J)V"),
                           method<open>("open", "(J[BI)I"),
                           method<read>("read", "(JI[BI)V"),
                           method<end>("end", "(JI)V"),
                           method<idle>("idle", "(JI)V"),
                           method<tick>("tick", "(JJ)V"),
                           method<take>("take", "(J[B)V"),
                           method<finish>("finish", "(J)V"),
                           method<poll>("poll", "(J)[B"),
                           method<watermark>("watermark", "(J)J"),
                           method<counters>("counters", "(J)[J"),
                           method<save>("save", "(J)[[B"),
                           method<restore>("restore", "(J[B)V")};
  jclass type = java->FindClass("tidemark/flink/Native");
  return type != nullptr && java->RegisterNatives(type, methods.data(), methods.size()) == JNI_OK;
}

}  // namespace
}  // namespace tidemark::flink

jint JNI_OnLoad(JavaVM* vm, void* /*reserved*/) {
  tidemark::io::detail::speak_of_flags();
  void* java = nullptr;
  const bool is_ready = vm->GetEnv(&java, JNI_VERSION_10) == JNI_OK &&
                        tidemark::flink::register_methods(static_cast<JNIEnv*>(java));
  return is_ready ? JNI_VERSION_10 : JNI_ERR;
}
