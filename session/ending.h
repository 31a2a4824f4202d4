/*
 * Why the latest sessions ended: one file for each in the state directory, for a manager that did
 * not see the end.
 */
#pragma once

#define ENDINGS_MAX 1024

/* The first reason stands. On a full disk it is lost, and the session is then not found. */
void ending_record(int endings_fd, const char *id, const char *reason);

/* Removes all but the latest ENDINGS_MAX. */
void ending_prune(int endings_fd);
