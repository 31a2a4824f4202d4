#include "common/option.h"

#include <ctype.h>
#include <limits.h>
#include <string.h>

#include "common/own.h"
#include "common/text.h"

#define HELP_COLUMN 32

static const struct option_spec help_option = { "help", 'h', OPTION_FLAG, NULL, "Show this help." };

/* word is "--name", "--name=value" or "-x". */
static bool option_matches(const struct option_spec *option, const char *word)
{
	if (word[1] != '-')
		return word[1] == option->letter && word[2] == '\0';

	const char *rest = text_after(word + 2, option->name);
	return rest && (*rest == '\0' || *rest == '=');
}

static const struct option_spec *option_find(const struct option_spec *options, const char *word)
{
	for (const struct option_spec *option = options; option->name; option++)
		if (option_matches(option, word))
			return option;
	return option_matches(&help_option, word) ? &help_option : NULL;
}

/* Returns NULL if text is not of that type. */
static json_t *parse_value(enum option_type type, const char *text)
{
	long long integer;
	char *end;

	if (type == OPTION_INTEGER)
		return text_parse_integer(text, LLONG_MIN, LLONG_MAX, &integer) < 0
			       ? NULL
			       : json_integer(integer);
	if (type != OPTION_NUMBER)
		return json_string(text);

	double number = strtod(text, &end);
	return end != text && *end == '\0' ? json_real(number) : NULL;
}

static int store_value(json_t *values, const struct option_spec *option, const char *text,
		       struct fault *fault)
{
	json_t *value = parse_value(option->type, text);

	if (!value)
		return fault_set(fault, FAULT_INVALID_PARAMS, "--%s takes %s, not \"%s\".",
				 option->name,
				 option->type == OPTION_INTEGER	 ? "a whole number"
				 : option->type == OPTION_NUMBER ? "a number"
								 : "UTF-8 text",
				 text);
	if (option->type != OPTION_LIST)
		return json_object_set_new(values, option->name, value) < 0 ? -ENOMEM : 0;

	if (!json_object_get(values, option->name))
		json_object_set_new(values, option->name, json_array());
	json_array_append_new(json_object_get(values, option->name), value);
	return 0;
}

/* Returns how many words the option took. */
static int parse_option(const struct option_spec *options, char *const *argv, json_t *values,
			struct fault *fault)
{
	const struct option_spec *option = option_find(options, argv[0]);
	const char *equals = strchr(argv[0], '=');

	if (!option)
		return fault_set(fault, FAULT_INVALID_PARAMS,
				 "There is no option %.*s; try --help.", (int)strcspn(argv[0], "="),
				 argv[0]);
	if (option->type == OPTION_FLAG) {
		if (equals)
			return fault_set(fault, FAULT_INVALID_PARAMS, "--%s takes no value.",
					 option->name);
		json_object_set_new(values, option->name, json_true());
		return 1;
	}
	if (!equals && !argv[1])
		return fault_set(fault, FAULT_INVALID_PARAMS, "--%s needs a value: %s.",
				 option->name, option->value);

	int r = store_value(values, option, equals ? equals + 1 : argv[1], fault);
	return r < 0 ? r : equals ? 1 : 2;
}

/* "-" and negative numbers are words. */
static bool looks_like_option(const char *word)
{
	return word[0] == '-' && word[1] != '\0' && !isdigit((unsigned char)word[1]);
}

int option_parse(const struct option_spec *options, char *const *argv, bool stop_at_word,
		 json_t **ret_values, json_t **ret_words, struct fault *fault)
{
	AUTO_JSON json_t *values = json_object();
	AUTO_JSON json_t *words = json_array();
	bool only_words = false;

	for (int taken; *argv; argv += taken) {
		taken = 1;
		if (!only_words && text_equal(*argv, "--")) {
			only_words = true;
		} else if (!only_words && looks_like_option(*argv)) {
			taken = parse_option(options, argv, values, fault);
			if (taken < 0)
				return taken;
		} else {
			if (json_array_append_new(words, json_string(*argv)) < 0)
				return fault_set(fault, FAULT_INVALID_PARAMS,
						 "The argument \"%s\" is not UTF-8.", *argv);
			only_words |= stop_at_word;
		}
	}
	*ret_values = take_ptr(&values);
	*ret_words = take_ptr(&words);
	return 0;
}

static void print_option(FILE *out, const struct option_spec *option)
{
	int width = option->letter ? fprintf(out, "  -%c, --%s", option->letter, option->name)
				   : fprintf(out, "      --%s", option->name);

	if (option->value)
		width += fprintf(out, " %s", option->value);
	if (width > HELP_COLUMN - 2) {
		fputc('\n', out);
		width = 0;
	}
	fprintf(out, "%*s%s\n", HELP_COLUMN - width, "", option->help);
}

void option_print_help(FILE *out, const struct option_spec *options)
{
	for (const struct option_spec *option = options; option->name; option++)
		print_option(out, option);
	print_option(out, &help_option);
}

void option_print_example(FILE *out, const char *lines)
{
	fputs("\nExample:\n", out);
	for (size_t length; *lines; lines += length + 1) {
		length = strcspn(lines, "\n");
		fprintf(out, "  %.*s\n", (int)length, lines);
	}
}

void option_print_page(FILE *out, const struct option_page *page)
{
	fprintf(out, "Usage: deskbox %s [OPTIONS]%s%s\n\n%s\n", page->name, page->usage ? " " : "",
		page->usage ?: "", page->summary);
	if (page->details)
		fprintf(out, "\n%s", page->details);
	fputs("\nOptions:\n", out);
	option_print_help(out, page->options);
	option_print_example(out, page->example);
}
