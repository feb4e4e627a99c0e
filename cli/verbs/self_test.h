#pragma once

namespace gmt::cli {

// For `doctor`: the smallest CUDA program that allocates and launches.
int self_test();

}  // namespace gmt::cli
