/* What the browser.* methods share. The page worker serves them all. */
#pragma once

#include "manager/method.h"

#define BROWSER_TIMEOUT_MAX_MS 300000

#define BROWSER_TAB_PARAM                                                                    \
	{                                                                                    \
		"tab", PARAM_TEXT, "Such as `tab_3`. Without it, the active tab.", .min = 1, \
										   .max = 32 \
	}
#define BROWSER_TIMEOUT_PARAM                                                        \
	{                                                                            \
		"timeout_ms", PARAM_INTEGER, "How long it may take.",                \
			.fallback = "30000", .min = 1, .max = BROWSER_TIMEOUT_MAX_MS \
	}

/* In a `struct method`. One that changes the page adds `.is_input = true`. */
#define BROWSER_METHOD \
	.ticket_roles = ROLE_AGENT, .scope = SCOPE_SCREEN, .is_action = true, .worker = WORKER_PAGE

/* The `prepare` of each, or the end of its own: gives the worker `timeout_ms` for the work. */
int method_browser_prepare(struct call *call, struct fault *fault);
