// For programs that are built with ThreadSanitizer. It sees this library call malloc and memcpy,
// but not the atomic operations that order those calls. Nothing here acts in any other program, or
// if the library itself is instrumented.
#pragma once

extern "C" {
[[gnu::weak, gnu::visibility("default")]] void __tsan_acquire(void* address);
[[gnu::weak, gnu::visibility("default")]] void __tsan_release(void* address);
[[gnu::weak, gnu::visibility("default")]] void AnnotateIgnoreWritesBegin(const char* file,
                                                                         int line);
[[gnu::weak, gnu::visibility("default")]] void AnnotateIgnoreWritesEnd(const char* file, int line);
}

namespace cliffless::tsan {

inline bool needs_annotations() { return !__has_feature(thread_sanitizer) && __tsan_acquire; }

/// While it lives, none of this thread's accesses count. Events must be freed under one, since the
/// program's own code counts their references too.
class IgnoreAccesses {
public:
  IgnoreAccesses() {
    if (needs_annotations()) AnnotateIgnoreWritesBegin(__FILE__, __LINE__);
  }
  IgnoreAccesses(const IgnoreAccesses&) = delete;
  ~IgnoreAccesses() {
    if (needs_annotations()) AnnotateIgnoreWritesEnd(__FILE__, __LINE__);
  }
};

inline char host_work_so_far;

/// What this thread has done comes before whatever follows a later note_completion_seen().
inline void note_completion() {
  if (needs_annotations()) __tsan_release(&host_work_so_far);
}
inline void note_completion_seen() {
  if (needs_annotations()) __tsan_acquire(&host_work_so_far);
}

} // namespace cliffless::tsan
