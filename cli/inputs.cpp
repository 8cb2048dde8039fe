#include "inputs.h"

#include <nlohmann/json.hpp>
#include <set>

#include "files.h"
#include "json_input.h"
#include "npy.h"
#include "text.h"

namespace sprat::cli {
namespace {

class Reader {
 public:
  Reader(const Model& model, const std::vector<NamedFile>& files) : model_(model) {
    for (const NamedFile& file : files) named_.insert(file.name);
    skips_unused_ = files.size() < model.inputs().size();
    for (const NamedFile& file : files) {
      try {
        read(file);
      } catch (const Error& error) {
        fail(error.status(), R"(cannot use "{}": {})", file.path.string(), error.what());
      }
    }
  }

  Arrays take() { return std::move(arrays_); }

 private:
  void read(const NamedFile& file) {
    Bytes content = read_file(file.path, model_.info().memory_limit);
    if (content.empty()) fail(SPRAT_INPUT_ERROR, "it is empty");
    if (is_npy(content)) {
      const sprat_spec& input = input_for(file);
      arrays_[input.name] = read_npy(std::move(content));
      return;
    }
    const nlohmann::json json = parse_json_input(content);
    if (!json.is_object()) return add_json(input_for(file), json);
    if (file.name.empty()) {
      for (const auto& entry : json.items()) add_json(input_named(entry.key()), entry.value());
    } else if (json.contains(file.name) || json.size() == 1) {
      add_json(input_named(file.name), json.size() == 1 ? json.front() : json.at(file.name));
    } else {
      fail(SPRAT_INPUT_ERROR, R"(it has no "{}")", file.name);
    }
  }

  void add_json(const sprat_spec& input, const nlohmann::json& lists) {
    try {
      arrays_[input.name] = json_to_array(lists, (input.element ? *input.element : input).dtype);
    } catch (const Error& error) {
      fail(error.status(), R"(in input "{}", {})", input.name, error.what());
    }
  }

  const sprat_spec& input_named(const std::string& name) const {
    const sprat_spec* input = find_spec(model_.inputs(), name);
    if (input == nullptr) {
      fail(SPRAT_INPUT_ERROR, R"(the model has no input "{}"; it takes {})", name,
           names_text(model_.inputs()));
    }
    if (arrays_.contains(name)) fail(SPRAT_INPUT_ERROR, R"(input "{}" is given twice)", name);
    return *input;
  }

  const sprat_spec& input_for(const NamedFile& file) const {
    if (!file.name.empty()) return input_named(file.name);
    for (const sprat_spec* input : model_.inputs()) {
      if (input->unused != 0 && skips_unused_) continue;
      if (!named_.contains(input->name) && !arrays_.contains(input->name)) return *input;
    }
    fail(SPRAT_INPUT_ERROR, "no input is left for it; the model takes {}",
         names_text(model_.inputs()));
  }

  const Model& model_;
  std::set<std::string> named_;
  bool skips_unused_ = false;
  Arrays arrays_;
};

}  // namespace

Arrays read_inputs(const Model& model, const std::vector<std::string>& files) {
  std::vector<NamedFile> named;
  named.reserve(files.size());
  for (const std::string& file : files) named.push_back(parse_named_file(file, model.inputs()));
  return Reader(model, named).take();
}

Inputs::Inputs(Arrays arrays) : arrays_(std::move(arrays)) {
  for (const auto& [name, array] : arrays_) {
    entries_.push_back({name.c_str(), values_.emplace_back(array.value())});
  }
}

}  // namespace sprat::cli
