#include "inputs.h"

#include <algorithm>
#include <cstring>
#include <nlohmann/json.hpp>
#include <set>

#include "csv_input.h"
#include "files.h"
#include "json_input.h"
#include "npy.h"
#include "text.h"
#include "text_input.h"

namespace sprat::cli {
namespace {

bool is_image(const Bytes& content) {
  const std::string_view bytes(content.data(), content.size());
  return bytes.starts_with("\x89PNG") || bytes.starts_with("\xff\xd8\xff");
}

bool is_json(const Bytes& content) {
  const std::string_view text(content.data(), content.size());
  return text.find_first_not_of("\xef\xbb\xbf \t\r\n") == text.find_first_of("[{");
}

bool has_flags(const ImageOptions& image) {
  return image.height > 0 || image.shorter_side > 0 || !image.mean.empty() ||
         !image.scale.empty() || !image.layout.empty() || image.bgr;
}

bool takes_text(const sprat_spec* input) {
  return input->kind == SPRAT_TENSOR && input->dtype == SPRAT_STRING;
}

class Reader {
 public:
  Reader(const Source& source, const Model& model, const Arguments& arguments)
      : source_(source), model_(model), image_(arguments.image), csv_(arguments.csv) {
    add_texts(arguments.texts);
    std::vector<NamedFile> files;
    files.reserve(arguments.files.size());
    for (const std::string& file : arguments.files) {
      files.push_back(parse_named_file(file, model.inputs()));
    }
    for (const NamedFile& file : files) named_.insert(file.name);
    skips_unused_ = files.size() + arrays_.size() < model.inputs().size();
    for (const NamedFile& file : files) {
      try {
        read(file);
      } catch (const Error& error) {
        std::error_code ignored;
        const bool may_be_text =
            !std::filesystem::exists(file.path, ignored) &&
            std::any_of(model.inputs().begin(), model.inputs().end(), takes_text);
        fail(error.status(), R"(cannot use "{}": {}{})", file.path.string(), error.what(),
             may_be_text ? "; text itself goes after --text" : "");
      }
    }
    if (!has_image_ && has_flags(image_)) {
      fail(SPRAT_USAGE_ERROR, "the flags for images are given, but no input is a JPEG or PNG file");
    }
  }

  Arrays take() { return std::move(arrays_); }

 private:
  void read(const NamedFile& file) {
    if (is_csv_name(file.path)) return add_csv(file, open_file(file.path));
    Bytes content = read_file(file.path, model_.info().memory_limit);
    if (content.empty()) fail(SPRAT_INPUT_ERROR, "it is empty");
    if (is_npy(content)) {
      const sprat_spec& input = input_for(file);
      arrays_[input.name] = read_npy(std::move(content));
      return;
    }
    if (is_image(content)) return add_image(input_for(file), content);
    // Any text may look like JSON, so here the name decides.
    if (extension_of(file.path) == ".txt" && takes_text(&input_for(file))) {
      const sprat_spec& input = input_for(file);
      arrays_[input.name] = strings_for(input, lines_of(content));
      return;
    }
    if (!model_.inputs().empty() && model_.inputs().front()->takes_tables != 0 &&
        !is_json(content)) {
      return add_csv(file, File(fmemopen(content.data(), content.size(), "rb")));
    }
    const nlohmann::json json = parse_json_input(content);
    if (!json.is_object()) return add_json(input_for(file), json);
    if (file.name.empty()) {
      for (const auto& entry : json.items()) add_json(input_named(entry.key()), entry.value());
    } else if (input_named(file.name).kind == SPRAT_MAP &&
               !(json.contains(file.name) && json.at(file.name).is_object())) {
      add_json(input_named(file.name), json);
    } else if (json.contains(file.name) || json.size() == 1) {
      add_json(input_named(file.name), json.size() == 1 ? json.front() : json.at(file.name));
    } else {
      fail(SPRAT_INPUT_ERROR, R"(it has no "{}")", file.name);
    }
  }

  void add_csv(const NamedFile& file, const File& stream) {
    if (!file.name.empty()) input_named(file.name);
    for (auto& [name, array] : CsvInput(stream.get(), source_, model_, csv_).read_all().inputs) {
      arrays_[input_named(name).name] = std::move(array);
    }
  }

  void add_texts(const std::vector<std::string>& flags) {
    const Model::Specs inputs = model_.inputs();
    const auto first = std::find_if(inputs.begin(), inputs.end(), takes_text);
    std::map<const sprat_spec*, std::vector<std::string>> texts;
    for (const std::string& flag : flags) {
      if (first == inputs.end()) fail(SPRAT_INPUT_ERROR, "no input of the model takes text");
      const auto named = std::find_if(inputs.begin(), inputs.end(), [&](const sprat_spec* input) {
        return takes_text(input) && flag.starts_with(std::string(input->name) + '=');
      });
      if (named == inputs.end()) {
        texts[*first].push_back(flag);
      } else {
        texts[*named].push_back(flag.substr(std::strlen((*named)->name) + 1));
      }
    }
    for (const auto& [input, strings] : texts) arrays_[input->name] = strings_for(*input, strings);
  }

  void add_image(const sprat_spec& input, const Bytes& content) {
    // A vector of bytes is for a model that decodes the file itself.
    if (input.dtype == SPRAT_UINT8 && input.rank == 1) {
      arrays_[input.name] = {SPRAT_UINT8, {std::ssize(content)}, content};
      return;
    }
    has_image_ = true;
    arrays_[input.name] =
        Array::of(model_.read_image(input.name, std::as_bytes(std::span(content)), image_));
    if (input.dtype != SPRAT_UINT8 && image_.mean.empty() && image_.scale.empty()) {
      write_line(stderr, "sprat: the image's levels go in as 0 to 255; see --mean and --scale");
    }
  }

  void add_json(const sprat_spec& input, const nlohmann::json& lists) {
    try {
      arrays_[input.name] = json_to_input(lists, input);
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

  const Source& source_;
  const Model& model_;
  const ImageOptions& image_;
  const CsvOptions& csv_;
  std::set<std::string> named_;
  bool has_image_ = false;
  bool skips_unused_ = false;
  Arrays arrays_;
};

}  // namespace

Arrays read_inputs(const Source& source, const Model& model, const Arguments& arguments) {
  return Reader(source, model, arguments).take();
}

Inputs::Inputs(Arrays arrays) : arrays_(std::move(arrays)) {
  for (const auto& [name, array] : arrays_) {
    entries_.push_back({name.c_str(), values_.emplace_back(array.value())});
  }
}

}  // namespace sprat::cli
