/* Writing lines to a pipe, socket, terminal or file that others share, without ever waiting. */
#pragma once

#include <stddef.h>

/* So much may wait in a pipe for its reader, where the kernel allows it. */
#define SINK_PIPE_SIZE (1 << 20)

/* Once, in the first of the processes that write to fd. Whoever else holds it sees no change. */
void sink_prepare(int fd);

/* size is at most PIPE_BUF. Gives -EAGAIN if the reader is behind. The caller ignores SIGPIPE. */
int sink_write(int fd, const void *line, size_t size);
