add_layer(EXCEPT ^builtins/library/ USES cliffless_os)
link_llvm(cliffless_compiler bitreader bitwriter linker passes
  AMDGPUCodeGen AMDGPUDesc AMDGPUInfo NVPTXCodeGen NVPTXDesc NVPTXInfo X86CodeGen X86Desc X86Info)

include(builtins/library/Bitcode.cmake)
