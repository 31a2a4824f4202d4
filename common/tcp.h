/* Listening on the loopback, and dialling, on the loop. Every socket has Nagle's delay off. */
#pragma once

#include <netinet/in.h>
#include <stdbool.h>
#include <stddef.h>

#define TCP_TARGET_ADDRESSES_MAX 8
#define TCP_DIAL_TIMEOUT_S 10

/* Addresses to try in turn. */
struct tcp_target {
	size_t count;
	union {
		struct sockaddr any;
		struct sockaddr_in v4;
		struct sockaddr_in6 v6;
	} addresses[TCP_TARGET_ADDRESSES_MAX];
};

/* 127.0.0.1 and then ::1. */
struct tcp_target tcp_target_loopback(uint16_t port);

/* Takes fd, a non-blocking socket. */
typedef void tcp_socket_fn(void *context, int fd);

/*
 * on_done is called once, from the loop. If no address could be reached, each within
 * TCP_DIAL_TIMEOUT_S, its fd is the negative errno of the first.
 */
void tcp_dial(const struct tcp_target *target, tcp_socket_fn *on_done, void *context);

struct tcp_listener;

/* Listens on 127.0.0.1, and on ::1 where that exists. The port 0 stands for any free one. */
int tcp_listener_new(uint16_t port, tcp_socket_fn *on_caller, void *context,
		     struct tcp_listener **ret);
void tcp_listener_free(struct tcp_listener *listener);
uint16_t tcp_listener_port(const struct tcp_listener *listener);

/* While it is paused, callers wait in the kernel's queue. */
void tcp_listener_pause(struct tcp_listener *listener, bool paused);
