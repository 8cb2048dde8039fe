#include <new>
#include <stdexcept>

#include "capi/boundary.h"
#include "capi/operators/user_operator.h"

namespace sprat::capi {
namespace {

thread_local std::string last_message;
thread_local const char* last_error = "";
thread_local size_t failures = 0;

sprat_status report(sprat_status status, const char* message) noexcept {
  ++failures;
  try {
    last_message = message;
    last_error = last_message.c_str();
  } catch (const std::bad_alloc&) {
    last_error = "out of memory";
  }
  return status;
}

}  // namespace

size_t failure_count() { return failures; }

sprat_status report_exception() noexcept {
  try {
    throw;
  } catch (const Error& error) {
    return report(static_cast<sprat_status>(error.fault()), error.what());
  } catch (const std::bad_alloc&) {
    return report(SPRAT_LIMIT_ERROR, "out of memory");
  } catch (const std::length_error&) {
    return report(SPRAT_LIMIT_ERROR, "out of memory");
  } catch (const std::exception& error) {
    return report(SPRAT_INTERNAL_ERROR, error.what());
  } catch (...) {
    return report(SPRAT_INTERNAL_ERROR, "an exception of an unknown type was thrown");
  }
}

}  // namespace sprat::capi

const char* sprat_last_error() { return sprat::capi::last_error; }

sprat_status sprat_fail(sprat_status status, const char* message) {
  return sprat::capi::report(status, message != nullptr ? message : "");
}

const char* sprat_version() { return SPRAT_VERSION; }
