#pragma once

#include <protozero/pbf_writer.hpp>
#include <string>

// An ONNX model from float32 vectors "a" and "b", of length "n", to "sum" and "difference".
// The numbers are those of the fields in onnx.proto.
inline std::string sum_and_difference() {
  using protozero::pbf_writer;
  std::string bytes;
  pbf_writer model(bytes);
  model.add_int64(1, 8);
  pbf_writer(model, 8).add_int64(2, 17);
  {
    pbf_writer graph(model, 7);
    const auto add_node = [&](const char* op, const char* output) {
      pbf_writer node(graph, 1);
      node.add_string(1, "a");
      node.add_string(1, "b");
      node.add_string(2, output);
      node.add_string(4, op);
    };
    const auto declare = [&](protozero::pbf_tag_type field, const char* name) {
      pbf_writer value(graph, field);
      value.add_string(1, name);
      pbf_writer type(value, 2);
      pbf_writer tensor(type, 1);
      tensor.add_int32(1, 1);
      pbf_writer shape(tensor, 2);
      pbf_writer(shape, 1).add_string(2, "n");
    };
    add_node("Add", "sum");
    add_node("Sub", "difference");
    declare(11, "a");
    declare(11, "b");
    declare(12, "sum");
    declare(12, "difference");
  }
  return bytes;
}
