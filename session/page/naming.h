/* File names for downloads, from what a server or a page suggests. */
#pragma once

/* In bytes. It leaves room for a number. */
#define NAMING_SIZE_MAX 240
#define NAMING_NUMBER_MAX 10000

/*
 * Returns a name that is not hidden, is no option, and has no slash and nothing that a terminal
 * acts on. A long one keeps its extension. The caller frees it.
 */
char *naming_make_safe(const char *suggested);

/* Moves a file into directory as "name.txt", or "name (1).txt" and so on. It replaces nothing. */
int naming_move(const char *from, const char *directory, const char *name, char **ret_path);
