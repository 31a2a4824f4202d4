/* A program of the desktop: run as agent, and started again, ever more slowly, when it ends. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "common/fault.h"

/* The X display that each of them gets. */
#define DAEMON_DISPLAY ":0"

/* For their logs. Hidden, as that of X is, so that a command that clears out /tmp leaves it. */
#define DAEMON_DIRECTORY "/tmp/.deskbox"

struct daemon;

struct daemon_options {
	const char *name; /* For messages, and the name of its log. */

	/*
	 * Runs in the child, and returns only if exec failed, with a negative errno. link_fd is one
	 * end of a new pair of sockets.
	 */
	int (*exec)(const struct daemon *daemon, int link_fd);

	/* Takes the other end. May be NULL. */
	void (*on_start)(int link_fd);

	/* It has ended, or could not start. The fault quotes the end of its log. */
	void (*on_exit)(const struct fault *fault);

	char *const *variables; /* Optional: NAME=VALUE for daemon_exec to add. Ends with NULL. */
	const char *process;	/* What events call it. */
	bool may_quit; /* Whether status 0 is no crash, as for a window that one can close. */
};

/* Borrows options. A daemon lasts as long as this process, and its program no longer. */
struct daemon *daemon_new(const struct daemon_options *options);

/* Starts it now, unless it runs. It may call on_start or on_exit before it returns. */
void daemon_start(struct daemon *daemon);

/* Kills it, with no on_exit, and leaves it stopped. */
void daemon_stop(struct daemon *daemon);

/* Whether its program has run before and ended, and whether the last end was a crash. */
bool daemon_has_ended(const struct daemon *daemon);
bool daemon_has_crashed(const struct daemon *daemon);

/* Its owner has found it fit for use. After an end, that raises the event `restarted`. */
void daemon_report_ready(struct daemon *daemon);

/* Does nothing unless it runs. */
void daemon_signal(const struct daemon *daemon, int number);

/*
 * For options.exec: runs argv with its output in the daemon's log, and with `links` copies of
 * link_fd from descriptor 3 up, at most two.
 */
int daemon_exec(const struct daemon *daemon, char *const *argv, int link_fd, size_t links);

/* Sets a fault, "NAME WHAT", followed by the end of the log. */
void daemon_explain(const struct daemon *daemon, const char *what, struct fault *fault);
