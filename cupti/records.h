// CUPTI 12.0's records. Later versions only add fields at the end.
#pragma once

#include <cupti_activity.h>

namespace gmt::cupti {

using KernelRecord = CUpti_ActivityKernel9;
using CopyRecord = CUpti_ActivityMemcpy5;
using PeerCopyRecord = CUpti_ActivityMemcpyPtoP4;
using MemsetRecord = CUpti_ActivityMemset4;
using GraphRecord = CUpti_ActivityGraphTrace;

}  // namespace gmt::cupti
