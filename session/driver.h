/* Which of a host's device nodes and files make up its GPUs. Nothing here does any I/O. */
#pragma once

#include <jansson.h>

enum driver_node {
	DRIVER_NODE_NONE, /* No session gets it. */
	DRIVER_NODE_NVIDIA_GPU,
	DRIVER_NODE_NVIDIA_CONTROL,
	DRIVER_NODE_RENDER_GPU,
	DRIVER_NODE_RENDER_CONTROL,
	DRIVER_NODE_COUNT,
};

/* Such as "/dev/nvidia0". */
enum driver_node driver_classify_node(const char *path);

/*
 * From the output of `ldconfig -p`, NVIDIA's libraries for this architecture. The caller owns the
 * object, which maps the name that a program asks for to the host's path. No name holds a slash.
 */
json_t *driver_select_libraries(const char *listing);
