/* The terminal on standard input, while a session's terminal stands in for it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* 80 by 24 if it does not say. */
void console_size(int *ret_columns, int *ret_rows);

/* Passes on every key as it is typed, until console_restore. */
int console_make_raw(void);

/*
 * Does nothing unless it is raw. If the program was cut short, this also undoes what it may have
 * left on, such as the alternate screen and mouse reports.
 */
void console_restore(bool cut_short);

/* All zeroes is the start of a line. */
struct console_escape {
	bool inside_line;
	bool after_tilde;
	bool wants_out; /* "~." has been typed at the start of a line. */
};

/* Copies what is meant for the program to out, which has room for size + 1. Returns how much. */
size_t console_filter(struct console_escape *escape, const uint8_t *keys, size_t size,
		      uint8_t *out);
