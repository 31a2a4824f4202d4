/*
 * Chromium saves each download under its guid, which asks nobody and overwrites nothing. Once it is
 * complete, we give it its name.
 */
#pragma once

#include "common/peer.h"

/* Past this the oldest that has ended is forgotten. If none has, the new one is cancelled. */
#define DOWNLOADS_KEPT_MAX 1024

/* Gets Chromium's events about downloads, the last with the file's final path. */
typedef void downloads_listener_fn(const char *method, const json_t *params);

void downloads_start(downloads_listener_fn *listener);

/* The method browser.downloads. */
void downloads_on_list(struct peer_call *call, void *context);
