/* The rules of a .gitignore file, as gitignore(5) has them. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* A longer line is no rule. */
#define IGNORE_LINE_MAX 4096

enum ignore_verdict {
	IGNORE_UNDECIDED,
	IGNORE_KEPT,
	IGNORE_IGNORED,
};

/*
 * What the last rule of `text` that matches path says. The path starts at the file's directory.
 * The directories above it are the caller's to judge. The work is at most the product of the sizes.
 */
enum ignore_verdict ignore_judge(const char *text, size_t size, const char *path,
				 bool is_directory);
