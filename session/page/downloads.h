/*
 * Chromium saves each download under its guid, which asks nobody and overwrites nothing. Once it is
 * complete, we give it its name.
 */
#pragma once

#include "common/limits.h"
#include "common/peer.h"

#define DOWNLOADS_DIRECTORY AGENT_HOME "/Downloads"

/* Past this the oldest that has ended is forgotten. If none has, the new one is cancelled. */
#define DOWNLOADS_KEPT_MAX 1024

/* Browser contexts in which clients may deny downloads. Past it, they are allowed. */
#define DOWNLOADS_DENIALS_MAX 1024

/* Gets Chromium's events about downloads, the last with the file's final path. */
typedef void downloads_listener_fn(const char *method, const json_t *params);

void downloads_start(downloads_listener_fn *listener);

/* Has the downloads of a new browser context land with the others. */
void downloads_adopt(const char *browser_context);

/*
 * Returns the parameters of the Browser.setDownloadBehavior that the caller is to send. NULL is the
 * default context. With a denier, that context's downloads are denied until the denial is lifted.
 */
json_t *downloads_choose(const char *browser_context, const void *denier);
void downloads_lift_denials(const void *denier);

/* The method browser.downloads. */
void downloads_on_list(struct peer_call *call, void *context);
