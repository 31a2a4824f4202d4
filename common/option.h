/* Command-line options, declared once: the same table parses them and prints their help. */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <stdio.h>

#include "common/fault.h"

/* What a program exits with when its arguments are wrong. */
#define EXIT_USAGE 2

enum option_type {
	OPTION_FLAG, /* true if given. */
	OPTION_TEXT,
	OPTION_INTEGER,
	OPTION_NUMBER,
	OPTION_LIST, /* May be repeated: an array of strings. */
};

struct option_spec {
	const char *name; /* Without the dashes. */
	char letter;	  /* Its short form, or 0. */
	enum option_type type;
	const char *value; /* What the help calls its value. */
	const char *help;
};

/*
 * Parses argv, which does not include the program's name, against options, which ends with { 0 }.
 * *ret_values maps the name of each option given to its value; "help" is always known. The other
 * words, and all after "--", go in *ret_words. Arguments must be UTF-8. With stop_at_word, the
 * first such word ends the options, as for a command to be run. The caller owns both outputs.
 */
int option_parse(const struct option_spec *options, char *const *argv, bool stop_at_word,
		 json_t **ret_values, json_t **ret_words, struct fault *fault);

void option_print_help(FILE *out, const struct option_spec *options);

/* What `deskbox NAME --help` prints. details and example are whole lines. */
struct option_page {
	const char *name;
	const char *usage; /* What follows the options, or NULL. */
	const char *summary;
	const char *details; /* NULL for none. */
	const struct option_spec *options;
	const char *example;
};

void option_print_page(FILE *out, const struct option_page *page);
void option_print_example(FILE *out, const char *lines);
