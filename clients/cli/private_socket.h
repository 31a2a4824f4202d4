/* A Unix socket at a path of the user's choice, which only that user can connect to. */
#pragma once

#include "common/fault.h"
#include "common/tcp.h"

struct private_socket;

/* Nothing may be at path yet. */
int private_socket_new(const char *path, tcp_socket_fn *on_caller, void *context,
		       struct private_socket **ret, struct fault *fault);

/* Removes it from the file system too. */
void private_socket_free(struct private_socket *listener);
