/* Finding and making the directories of an extraction's tree. Paths are clean, as in parcel.h. */
#pragma once

#include "session/store/extraction.h"

/* Copies what is before the last slash, and returns what is after it. */
const char *route_split(const char *path, char ret_directory[PARCEL_PATH_SIZE]);

/*
 * These return a descriptor. Links lead where they would in a session, and so never outside. With
 * keeps_whiteouts none is followed.
 */
int route_open(const struct extraction *x, const char *directory);

/* Makes what the archive has not listed. directory is written to, and restored. */
int route_reach(struct extraction *x, char *directory);

/* Takes the place of whatever is at name, unless that is a directory already. */
int route_make_directory(const struct extraction *x, int dir_fd, const char *name);
