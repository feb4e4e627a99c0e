#pragma once

#include <optional>

namespace gmt::reports {
struct TargetGpu;
}  // namespace gmt::reports

namespace gmt::cli {

// The first GPU that CUDA_VISIBLE_DEVICES lets through, if there is a driver. Makes no context, so it takes
// no memory there.
std::optional<reports::TargetGpu> present_gpu();

}  // namespace gmt::cli
