#pragma once

namespace gmt::cli {

int schema();

}  // namespace gmt::cli
