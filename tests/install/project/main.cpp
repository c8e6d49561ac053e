#include <cstdio>

int square(int value);
float cube_root(float value);

int main() {
#ifdef SYCL_LANGUAGE_VERSION
  const char* compiler = "cliffless++";
#else
  const char* compiler = "another compiler";
#endif
  std::printf("%d and %.3f, by %s\n", square(7), cube_root(27), compiler);
}
