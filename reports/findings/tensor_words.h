// Sentences about tensors that several findings use.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "reports/model/tensors.h"

namespace gmt::reports {

// " at train.py:30 (Linear in Mlp.forward, model.py:47)", as far as that is known.
std::string at_tensor_site(const Origin& origin);

// "3,671 MiB of activations". `allocator` is the name of the one whose tensors they are.
std::string amount_text(const TensorLine& line, std::string_view allocator);

// The line that made the most of it.
TensorLine main_line_of(const TensorGrowth& growth);

struct RoomToGrow {
  uint64_t bytes = 0;
  bool is_under_cap = false;
};

// "Memory grows by 8 MiB a step." With `room`, it also says when that would be used up.
std::string growth_rate_text(const TensorGrowth& growth, std::optional<RoomToGrow> room);

// What piled up, where it was made, and who keeps it.
std::string tensor_growth_text(const TensorGrowth& growth, std::string_view allocator);
std::string how_to_stop_growth(const TensorGrowth& growth, std::string_view allocator);

}  // namespace gmt::reports
