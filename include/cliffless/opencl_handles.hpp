// What OpenCL's handles point to, so that neither the runtime nor a program needs OpenCL's headers.
#pragma once

struct _cl_command_queue;
struct _cl_context;
struct _cl_device_id;
struct _cl_event;
struct _cl_kernel;
struct _cl_mem;
struct _cl_platform_id;
struct _cl_program;
