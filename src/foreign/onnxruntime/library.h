// Finding the plug-in, the user's ONNX Runtime, and the libraries that its providers need.
#pragma once

#include "core/error.h"
#include "foreign/onnxruntime/runtime.h"

namespace sprat::foreign::ort {

// The process's one. A device error with the cause if it cannot be opened.
const Runtime& open_runtime();

// A device error unless the provider can be used. Libraries that the loader cannot find for it are
// looked for among pip's packages.
void start_provider(const Runtime& runtime, const Provider& provider);

// Gives the plug-in's exceptions a fault. `misfit` is the one for an argument that does not fit.
template <class Work>
auto through_plug_in(Fault misfit, const Work& work) {
  try {
    return work();
  } catch (const Error&) {
    throw;
  } catch (const std::invalid_argument& error) {
    fail(misfit, "ONNX Runtime says: {}", error.what());
  } catch (const std::runtime_error& error) {
    fail(Fault::kDevice, "ONNX Runtime says: {}", error.what());
  }
}

}  // namespace sprat::foreign::ort
