extern "C" {
void no_such_function();
void cliffless_run() { no_such_function(); }
}
