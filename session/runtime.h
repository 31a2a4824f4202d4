/*
 * The guest and the page worker are static, but for a build with sanitizers. That one finds its
 * loader and libraries in this directory of the session's /dev, whatever the root is.
 */
#pragma once

#define RUNTIME_DIRECTORY "/dev/.runtime"

/* With sanitizers, mounts there the libraries that this process has, read-only. Else nothing. */
int runtime_mount(const char *root);
