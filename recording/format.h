// What all formats of a recording share. docs/recording-format.md describes it for people who write their own
// reader.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace gmt::recording {

inline constexpr std::array<char, 12> kMagic{'\x89', 'G',  'P',  'U',    'M',  'E',
                                             'M',    '\r', '\n', '\x1a', '\n', '\0'};

// Raised only when an older reader would misread a file. New record types and new trailing fields are not
// such a change: a reader skips them.
inline constexpr uint32_t kFormatVersion = 3;

inline constexpr size_t kFileHeaderBytes = kMagic.size() + sizeof(kFormatVersion);
inline constexpr size_t kMaxPayloadBytes = size_t{1} << 20;

// The numbers are part of the format: append, never reuse.
enum class Type : uint8_t {
  kPadding = 1,
  kProcess = 2,
  kDriver = 3,
  kText = 4,
  kModule = 5,
  kStack = 6,
  kDevice = 7,
  kShape = 8,
  kCounter = 9,
  kBlock = 10,
  kBlockFree = 11,
  kCall = 12,
  kFailure = 13,
  kActivity = 14,
  kTimings = 15,
  kTimingState = 16,
  kNvmlUsage = 17,
  kPolling = 18,
  kExiting = 19,
  kEnd = 20,
  kStopped = 21,
  kRangeRun = 22,
  kMigration = 23,
  kReclaim = 24,
  kThreads = 25,
  kDemand = 26,
  kRangeEdge = 27,
  kBound = 28,
  kStacksForgotten = 29,
  kAllocator = 30,
  kSegment = 31,
  kBackwardEdge = 32,
  kRefusal = 33,
  kAllowance = 34,
  kSamples = 35,
  kCensus = 36,
  kCacheEmptied = 37,
  kCell = 38,
  kCacheCapped = 39,
};

}  // namespace gmt::recording
