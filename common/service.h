/* A listening socket whose connections all become peers with the same methods. */
#pragma once

#include "common/peer.h"

#define SERVICE_PEERS_MAX 256

struct service;

/*
 * Takes listener_fd, and copies options. The service owns its peers: it frees them once they
 * have closed, so on_close is optional. Returns NULL if the socket cannot be watched.
 */
struct service *service_new(int listener_fd, const struct peer_options *options);
void service_free(struct service *service);

/* Sends a notification to every peer. Takes params. */
void service_notify(struct service *service, const char *method, json_t *params);

/* As peer_drain, for every peer. */
void service_drain(struct service *service, uint64_t deadline_ms);
