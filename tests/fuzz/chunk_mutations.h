// Mutations of a recording of format 2. Much of such a file is unused, and nearly all of the rest is numbers
// of no fixed length, so blind ones would either change nothing or break all that follows.
#pragma once

#include <random>
#include <string>

// False, with nothing changed, if `file` does not start as such a recording.
bool mutate_chunks(std::string& file, std::mt19937& random);
