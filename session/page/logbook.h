/*
 * The methods browser.console and browser.network. Each tab has a log of either kind, kept from the
 * moment that we are attached to its page.
 */
#pragma once

#include "common/peer.h"

/* After tabs_start. */
void logbook_start(void);

void logbook_read_console(struct peer_call *call, void *context);
void logbook_read_network(struct peer_call *call, void *context);
