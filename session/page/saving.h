/* Tells each browser context to save its downloads in one folder, under their guids. */
#pragma once

#include <jansson.h>

#include "common/limits.h"

#define SAVING_DIRECTORY AGENT_HOME "/Downloads"

/* Browser contexts in which clients may deny downloads. Past it, they are allowed. */
#define SAVING_DENIALS_MAX 1024

void saving_start(void);

/* For a context that a client has created, and one that it has disposed of. */
void saving_adopt(const char *browser_context);
void saving_forget(const char *browser_context);

/* What is wrong with a client's setDownloadBehavior, which Chromium never sees, or NULL. */
const char *saving_check_wish(const json_t *wish);

/*
 * Returns the parameters of the Browser.setDownloadBehavior that the caller is to send. NULL is the
 * default context. With a denier, that context's downloads are denied until the denial is lifted.
 */
json_t *saving_choose(const char *browser_context, const void *denier);
void saving_lift_denials(const void *denier);
