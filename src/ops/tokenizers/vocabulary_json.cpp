#include <nlohmann/json.hpp>

#include "core/error.h"
#include "ops/tokenizers/byte_pairs.h"
#include "ops/tokenizers/unicode.h"

namespace sprat::ops::text {

Vocabulary read_vocabulary(std::string_view json) {
  nlohmann::json parsed;
  try {
    parsed = nlohmann::json::parse(json);
  } catch (const nlohmann::json::parse_error& error) {
    fail(Fault::kModel, "its vocabulary is not valid JSON, from byte {} of {}", error.byte,
         json.size());
  } catch (const nlohmann::json::out_of_range&) {
    fail(Fault::kModel, "its vocabulary has a number that is out of range");
  }
  if (!parsed.is_object()) fail(Fault::kModel, "its vocabulary must map tokens to ids");
  Vocabulary vocabulary(parsed.size());
  for (const auto& [token, id] : parsed.get_ref<const nlohmann::json::object_t&>()) {
    if (!id.is_number_unsigned() || id.get<uint64_t>() > INT32_MAX) {
      fail(Fault::kModel, "token {} of its vocabulary has no valid id", excerpt(token));
    }
    vocabulary.emplace(token, id.get<int32_t>());
  }
  return vocabulary;
}

}  // namespace sprat::ops::text
