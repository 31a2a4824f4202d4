/* A cgroup of our own from systemd, where the one that we were started in cannot have limits. */
#pragma once

/*
 * Runs this program again with the same arguments, in a delegated scope. Returns if it needs none,
 * cannot get one, or has tried already. Call it before anything has been read or changed.
 */
void scope_enter(char *const *arguments);
