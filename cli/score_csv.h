#pragma once

#include "destinations.h"

namespace sprat::cli {

// Whether the run is from one CSV file to others.
bool is_csv_to_csv(const Model& model, const Arguments& arguments,
                   const std::vector<Destination>& destinations);

// A forest's rows are streamed. Any other model may mix its rows, so it gets them all at once.
void score_csv(Source source, const Model& model, const Arguments& arguments,
               const std::vector<Destination>& destinations);

}  // namespace sprat::cli
