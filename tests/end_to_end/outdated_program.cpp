// Registers a kernel as programs of the first binary interface do.
void register_kernel(void* registration, const void* image, const void* name) asm(
    "_ZN9cliffless18KernelRegistrationC1ERKNS_11KernelImageEPKv");

int main() { register_kernel(nullptr, nullptr, nullptr); }
