/* The size that the screen has, and that the next X server will get. */
#pragma once

#include "common/peer.h"

/* Call once, before the rest. */
void resize_init(int width, int height);

/* For a child, once a new X server takes connections. It blocks. */
int resize_new_server(void);

/* The method screen.resize. The manager sends one at a time. */
void resize_on_call(struct peer_call *call, void *context);
