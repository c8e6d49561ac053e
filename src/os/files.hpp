// None of these leaves a descriptor open, since a program may close or count them.
#pragma once

#include <cstddef>
#include <string>

namespace cliffless::os {

/// Creates an empty file as mkstemp does, and maps `bytes` of it, shared and left out of core
/// dumps. Null if that fails.
void* map_new_file(char* path_template, std::size_t bytes);
/// Takes the disk's blocks now. A write to a mapping that finds the disk full is a SIGBUS.
bool allocate_file_space(const char* path, std::size_t offset, std::size_t bytes);

/// For a folder that anyone can write to: it does nothing to a link, or to another user's file.
void append_to_own_file(const std::string& path, const std::string& text);

} // namespace cliffless::os
