#pragma once

#include <memory>
#include <optional>
#include <string>

#include "unlocked.h"

namespace sprat::python {

// The base class of sprat.Model, with the parts that must be quick.
class NativeModel {
 public:
  NativeModel(const Source& source, ModelOptions options);

  nb::dict run(nb::handle inputs, nb::handle outputs, nb::handle out, std::optional<double> timeout,
               const StopFlag* stop) const;
  std::string profile(nb::handle inputs) const;
  std::string placement() const { return open()->placement(); }
  std::string statistics() const { return open()->statistics(); }

  // The fields of sprat_model_info, with specs spelt as in sprat_source_inspect's report.
  nb::dict info() const;

  // Runs in progress share the model, and the last to end frees it.
  void close() { model_.reset(); }

 private:
  std::shared_ptr<const Model> open() const;

  std::shared_ptr<const Model> model_;
  nb::tuple output_names_;
};

}  // namespace sprat::python
