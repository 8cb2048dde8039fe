#include "sketch.h"

#include <algorithm>

#include "exercise.h"
#include "message.h"

namespace sprat::fuzz {
namespace {

int bits_in(sprat_dtype dtype) {
  if (dtype == SPRAT_UINT2 || dtype == SPRAT_INT2) return 2;
  if (dtype == SPRAT_UINT4 || dtype == SPRAT_INT4 || dtype == SPRAT_FLOAT4_E2M1) return 4;
  if (dtype == SPRAT_FLOAT6_E2M3 || dtype == SPRAT_FLOAT6_E3M2) return 6;
  return 8;
}

template <class Items>
void repeat_to(Items& items, size_t count) {
  if (items.empty()) items.resize(1);
  Items whole(count);
  size_t done = std::min(count, items.size());
  std::copy_n(items.begin(), done, whole.begin());
  for (; done < count; done *= 2) {
    std::copy_n(whole.data(), std::min(done, count - done), whole.data() + done);
  }
  items = std::move(whole);
}

// Every axis of size `grown` is one longer. Empty if the tensor would be too large.
std::optional<Elements> elements_of(Field& tensor, int64_t grown) {
  Elements elements{static_cast<sprat_dtype>(tensor.at(kTensorType, Kind::kInteger).integer)};
  for (const Field* size : tensor.all(kTensorSize)) {
    elements.shape.push_back(size->integer + (size->integer == grown ? 1 : 0));
  }
  const size_t size = sprat_dtype_size(elements.dtype);
  const int64_t count = count_if_small(elements.shape, size);
  if (count < 0) return std::nullopt;
  if (elements.dtype == SPRAT_STRING) {
    if (count > 1000) return std::nullopt;
    for (const Field* text : tensor.all(kTensorString)) {
      elements.strings.emplace_back(text->bytes.begin(), text->bytes.end());
    }
    repeat_to(elements.strings, count);
    return elements;
  }
  std::string data = tensor.at(kTensorData).bytes;
  if (elements.dtype == SPRAT_BOOL) {
    for (char& byte : data) byte &= 1;
  }
  elements.bytes.assign(data.begin(), data.end());
  repeat_to(elements.bytes, count * size);
  return elements;
}

void spell_out(Field& weight) {
  const std::optional<Elements> elements = elements_of(weight, -1);
  if (!elements) return;
  weight.erase(kTensorString);
  for (const std::vector<char>& text : elements->strings) {
    weight.fields.push_back({kTensorString, Kind::kBytes, 0, {text.begin(), text.end()}});
  }
  const size_t size = (elements->bytes.size() * bits_in(elements->dtype) + 7) / 8;
  weight.at(kTensorData).bytes.assign(elements->bytes.data(), size);
}

Field declaration_of(Field& tensor, bool has_shape) {
  Field port{kGraphInput, Kind::kPort};
  port.at(1).bytes = tensor.at(kTensorName).bytes;
  Field& type = port.at(2, Kind::kPort).at(1, Kind::kPort);
  type.at(1, Kind::kInteger).integer = tensor.at(kTensorType, Kind::kInteger).integer;
  if (!has_shape) return port;
  Field& shape = type.at(2, Kind::kPort);
  for (const Field* size : tensor.all(kTensorSize)) {
    shape.fields.push_back({1, Kind::kPort, 0, {}, {{1, Kind::kInteger, size->integer}}});
  }
  return port;
}

}  // namespace

void run_sketch(std::string_view sketch) {
  std::optional<Field> model = parse_model(sketch);
  if (!model) return;
  std::vector<Feed> feeds(2);
  std::optional<int64_t> grown;
  for (Field* tensor : model->at(kModelGraph, Kind::kGraph).all(kGraphWeight)) {
    const std::string note = tensor->at(kTensorNote).bytes;
    if (note != kInputOfAnyShape && note != kInputOfOneShape) {
      spell_out(*tensor);
      continue;
    }
    if (const std::vector<Field*> sizes = tensor->all(kTensorSize); !grown && !sizes.empty()) {
      grown = std::min<int64_t>(sizes[sketch.size() % sizes.size()]->integer, INT64_MAX - 1);
    }
    const std::string name = tensor->at(kTensorName).bytes;
    for (size_t i = 0; i < feeds.size(); ++i) {
      std::optional<Elements> elements = elements_of(*tensor, i == 0 ? -1 : grown.value_or(-1));
      if (elements) feeds[i][name] = std::move(*elements);
    }
    *tensor = declaration_of(*tensor, note == kInputOfOneShape);
  }
  const std::string file = serialise(*model);
  exercise(Source(std::as_bytes(std::span(file))), feeds);
}

}  // namespace sprat::fuzz
