/* Unix sockets: by name in a directory that is held open, and carrying descriptors. */
#pragma once

#include <stddef.h>
#include <sys/types.h>
#include <sys/uio.h>

/* Both return a non-blocking stream socket. The directory's own path may be of any length. */
int unix_listen(int dir_fd, const char *name);
int unix_connect(int dir_fd, const char *name);

/* Connects to the socket that path_fd, opened with O_PATH, refers to. */
int unix_connect_opened(int path_fd);

/* Sends bytes, and with them a copy of fd unless that is -1. Returns how many bytes went. */
ssize_t unix_send(int socket_fd, const struct iovec *parts, size_t count, int fd);

/*
 * Returns how many bytes came. *ret_fd is the descriptor that came with them, or -1. If ret_fd is
 * NULL the kernel discards any descriptor.
 */
ssize_t unix_receive(int socket_fd, void *data, size_t size, int *ret_fd);
