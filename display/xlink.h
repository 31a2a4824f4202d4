/*
 * The connection to the session's X server: made when someone needs it, and made again after it is
 * lost.
 *
 * Any call of libxcb may block for as long as the server likes, so each stands between xlink_enter
 * and xlink_leave, which put a deadline on it. Code in between returns -EPROTO for a reply that is
 * missing or wrong, and xlink_leave then gives up the connection.
 */
#pragma once

#include <sys/queue.h>
#include <xcb/xcb.h>

#include "common/peer.h"
#include "display/xsetup.h"

/* Set in the type of an event that a client made up. */
#define XLINK_EVENT_SENT 0x80

struct xlink;

/* Each callback is optional. None may enter or leave the link: they take notes and start timers. */
struct xlink_listener {
	int (*on_open)(void *context); /* May talk to the server. An error refuses it. */
	void (*on_event)(const xcb_generic_event_t *event, void *context);
	void (*on_motion)(void *context); /* This process is moving the pointer. */
	void (*on_close)(void *context);
	void *context;
	SLIST_ENTRY(xlink_listener) next;
};

/* fault is NULL if the link is open. */
typedef void xlink_ready_fn(const struct fault *fault, void *context);

/* The link lasts as long as the process, and there is only one. It takes over SIGALRM. */
struct xlink *xlink_new(struct peer *keeper);

/* The caller keeps listener alive. */
void xlink_listen(struct xlink *link, struct xlink_listener *listener);

/* Calls on_ready exactly once: before returning, if the link is open. */
void xlink_need(struct xlink *link, xlink_ready_fn *on_ready, void *context);

/* These are for an open link. The setup's size follows the screen's. */
xcb_connection_t *xlink_connection(const struct xlink *link);
const struct xsetup *xlink_setup(const struct xlink *link);

void xlink_enter(struct xlink *link);

/* Waits until the server has carried out all requests so far. */
int xlink_sync(struct xlink *link);

/* The server sends no event for that. */
void xlink_tell_motion(struct xlink *link);

/* Hands the listeners the events that have come. */
void xlink_dispatch(struct xlink *link);

/*
 * Sends what is buffered and dispatches. Returns status, the result of the work in between, unless
 * the server has failed: then it closes the link, sets fault and returns an error.
 */
int xlink_leave(struct xlink *link, int status, struct fault *fault);

/* Returns the number of the extension's first event, or -EPROTO if the server lacks it. */
int xlink_require(struct xlink *link, xcb_extension_t *extension);
