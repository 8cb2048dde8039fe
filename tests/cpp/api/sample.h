// ONNX models, written out. The numbers are those of the fields in onnx.proto.
#pragma once

#include <protozero/pbf_writer.hpp>
#include <string>
#include <vector>

class SampleGraph {
 public:
  void node(const char* op, const std::vector<const char*>& inputs, const char* output) {
    Writer graph(bytes_);
    Writer node(graph, 1);
    for (const char* input : inputs) node.add_string(1, input);
    node.add_string(2, output);
    node.add_string(4, op);
  }

  // Applies `op` to `input` again and again: as often as `trips` says or, if that is "", for ever.
  void loop(const char* op, const char* trips, const char* input, const char* output) {
    SampleGraph body;
    body.node(op, {"before"}, "after");
    {
      Writer ports(body.bytes_);
      for (const char* name : {"trip", "goes_on", "before"}) Writer(ports, 11).add_string(1, name);
      for (const char* name : {"goes_on", "after"}) Writer(ports, 12).add_string(1, name);
    }
    Writer graph(bytes_);
    Writer node(graph, 1);
    for (const char* name : {trips, "", input}) node.add_string(1, name);
    node.add_string(2, output);
    node.add_string(4, "Loop");
    Writer attribute(node, 5);
    attribute.add_string(1, "body");
    attribute.add_message(6, body.bytes_);
    attribute.add_int32(20, 5);
  }

  // Makes the graph's output "maps", with the keys 7 and 9.
  void zip_map(const char* input) {
    Writer graph(bytes_);
    Writer(graph, 12).add_string(1, "maps");
    Writer node(graph, 1);
    node.add_string(1, input);
    node.add_string(2, "maps");
    node.add_string(4, "ZipMap");
    node.add_string(7, "ai.onnx.ml");
    Writer labels(node, 5);
    labels.add_string(1, "classlabels_int64s");
    for (const int64_t key : {7, 9}) labels.add_int64(8, key);
    labels.add_int32(20, 7);
  }

  // Takes what zip_map gives, and makes the graph's output "count" of its maps.
  void count_maps() {
    node("SequenceLength", {"maps"}, "count");
    Writer graph(bytes_);
    Writer(graph, 12).add_string(1, "count");
    Writer input(graph, 11);
    input.add_string(1, "maps");
    Writer type(input, 2);
    Writer sequence(type, 4);
    Writer item(sequence, 1);
    Writer map(item, 5);
    map.add_int32(1, 7);
    Writer value(map, 2);
    Writer(value, 1).add_int32(1, 1);
  }

  void weight(const char* name, const std::vector<int64_t>& shape, float element) {
    Writer graph(bytes_);
    Writer tensor(graph, 5);
    int64_t count = 1;
    for (const int64_t size : shape) {
      tensor.add_int64(1, size);
      count *= size;
    }
    tensor.add_int32(2, 1);
    const std::vector<float> elements(count, element);
    tensor.add_packed_float(4, elements.begin(), elements.end());
    tensor.add_string(8, name);
  }

  // Of float32, with a symbol for each axis.
  void input(const char* name, const std::vector<const char*>& axes) { declare(11, name, axes); }
  void output(const char* name, const std::vector<const char*>& axes) { declare(12, name, axes); }

  std::string model() const {
    std::string bytes;
    Writer model(bytes);
    model.add_int64(1, 8);
    Writer(model, 8).add_int64(2, 17);
    model.add_message(7, bytes_);
    return bytes;
  }

 private:
  using Writer = protozero::pbf_writer;

  void declare(protozero::pbf_tag_type field, const char* name,
               const std::vector<const char*>& axes) {
    Writer graph(bytes_);
    Writer value(graph, field);
    value.add_string(1, name);
    Writer type(value, 2);
    Writer tensor(type, 1);
    tensor.add_int32(1, 1);
    Writer shape(tensor, 2);
    for (const char* symbol : axes) Writer(shape, 1).add_string(2, symbol);
  }

  std::string bytes_;
};

// From vectors "a" and "b", of length "n", to "sum" and "difference".
inline std::string sum_and_difference() {
  SampleGraph graph;
  graph.node("Add", {"a", "b"}, "sum");
  graph.node("Sub", {"a", "b"}, "difference");
  for (const char* name : {"a", "b"}) graph.input(name, {"n"});
  for (const char* name : {"sum", "difference"}) graph.output(name, {"n"});
  return graph.model();
}

// From an "image" of 32 channels to 32 "scores", which are all the same.
inline std::string small_network() {
  SampleGraph graph;
  graph.weight("filters", {32, 32, 3, 3}, 0.01F);
  graph.weight("dense", {32, 32}, 0.01F);
  graph.node("Conv", {"image", "filters"}, "features");
  graph.node("Relu", {"features"}, "active");
  graph.node("GlobalAveragePool", {"active"}, "pooled");
  graph.node("Flatten", {"pooled"}, "flat");
  graph.node("MatMul", {"flat", "dense"}, "logits");
  graph.node("Softmax", {"logits"}, "scores");
  graph.input("image", {"batch", "channels", "height", "width"});
  graph.output("scores", {"batch", "classes"});
  return graph.model();
}

// Negates the vector "x" once for each of its elements that is not zero.
inline std::string negations() {
  SampleGraph graph;
  graph.node("NonZero", {"x"}, "places");
  graph.node("Size", {"places"}, "count");
  graph.loop("Neg", "count", "x", "y");
  graph.input("x", {"n"});
  graph.output("y", {"n"});
  return graph.model();
}

// Gives the vector "x" again, by way of a sequence.
inline std::string through_a_sequence() {
  SampleGraph graph;
  graph.node("SplitToSequence", {"x"}, "parts");
  graph.node("SequenceInsert", {"parts", "x"}, "more");
  graph.node("SequenceLength", {"parts"}, "last");
  graph.node("SequenceAt", {"more", "last"}, "y");
  graph.input("x", {"n"});
  graph.output("y", {"n"});
  return graph.model();
}

// In LightGBM's format: 5 for a row whose one feature is at most 0.5, and 7 for any other.
inline std::string one_tree() {
  return "tree\nnum_class=1\nmax_feature_idx=0\nfeature_names=a\nfeature_infos=[0:1]\n"
         "Tree=0\nnum_leaves=2\nnum_cat=0\nsplit_feature=0\nthreshold=0.5\ndecision_type=2\n"
         "left_child=-1\nright_child=-2\nleaf_value=5 7\nend of trees\n";
}
