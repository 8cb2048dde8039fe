#pragma once

#include "foreign/callee.h"
#include "foreign/onnxruntime/runtime.h"

namespace sprat::foreign::ort {

// A device error unless values of this spec can cross to ONNX Runtime: tensors of whole bytes.
void check_passable(const Spec& spec);

// What the session gives, each checked as above.
std::vector<Spec> outputs_of(const Session& session);

std::shared_ptr<const Callee> callee_of(std::shared_ptr<const Session> session);

}  // namespace sprat::foreign::ort
