#pragma once

#include <cstddef>

// Asked for this much, the malloc of locking_malloc.cpp raises SIGALRM while it holds its lock.
inline constexpr size_t kBytesThatRaiseAlarm = 123'457;
