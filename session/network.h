/*
 * A session's only link: a veth pair to a gateway namespace that has no route anywhere. What the
 * session can reach is the sockets that the keeper opens there.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "common/fault.h"

#define NETWORK_GATEWAY "198.18.0.1"
#define NETWORK_LISTENERS_MAX 256

struct network;

/* Connects the namespace session_netns_fd to a new gateway. The caller stays in its own network. */
int network_new(struct network **ret, int session_netns_fd, struct fault *fault);
void network_free(struct network *network);

/*
 * Returns the gateway's socket of that type (SOCK_STREAM or SOCK_DGRAM) on that port, which stays
 * the network's. Past NETWORK_LISTENERS_MAX different ones, -EMFILE.
 */
int network_listen(struct network *network, int type, uint16_t port);
