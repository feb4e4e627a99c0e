#pragma once

namespace gmt::cli {

int doctor();

}  // namespace gmt::cli
