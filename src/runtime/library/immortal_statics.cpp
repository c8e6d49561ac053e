// The destructors of a program's globals, and its exit handlers, may need a kernel compiled: their
// own, or one that converts columns back. LLVM's static objects would be gone by then, so the
// library is linked to register the destructor of no static object.

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming)
extern "C" {

int __real___cxa_atexit(void (*function)(void*), void* object, void* library);

/// The last of these to run flushes std::cout, so all must.
void end_use_of_iostreams(void*) asm("_ZNSt8ios_base4InitD1Ev");

/// A function that was passed to atexit has no object.
int __wrap___cxa_atexit(void (*function)(void*), void* object, void* library) {
  return object && function != end_use_of_iostreams
             ? 0
             : __real___cxa_atexit(function, object, library);
}
}
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)
