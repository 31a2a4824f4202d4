#include "session/store/transcript.h"

#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>

#include "common/own.h"
#include "common/text.h"

#define ERASE_LINE "\r\033[K"
#define INDENT "  "

static const char *const error_prefixes[] = { "E: ", "dpkg: error" };
static const char *const activities[] = { "Get:", "Unpacking ", "Setting up ", "Processing " };

static const char *after_any(const char *line, const char *const *prefixes, size_t count)
{
	const char *rest = NULL;

	for (size_t i = 0; i < count && !rest; i++)
		rest = text_after(line, prefixes[i]);
	return rest;
}

static void remove_passwords(char *line)
{
	for (char *at = line; (at = strstr(at, "://"));) {
		at += strlen("://");

		const char *last = memrchr(at, '@', strcspn(at, "/ "));
		if (last)
			memmove(at, last + 1, strlen(last + 1) + 1);
	}
}

/* The width of the terminal, or 0 if there is none. */
static int columns(void)
{
	struct winsize size;

	return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) < 0 ? 0 : size.ws_col ?: 80;
}

static void show_briefly(const char *line)
{
	const char *note = text_after(line, "I: ");
	size_t length = strlen(line);
	int width = columns();

	if (note && text_equal(line + length - strlen("..."), "..."))
		fprintf(stderr, "%s" INDENT "%s\n", width ? ERASE_LINE : "", note);
	else if (width > (int)sizeof(INDENT) && after_any(line, activities, ARRAY_SIZE(activities)))
		fprintf(stderr, ERASE_LINE INDENT "%.*s", width - (int)sizeof(INDENT), line);
}

static void take_line(struct transcript *transcript)
{
	AUTO_BUFFER struct buffer text = { 0 };
	size_t size = transcript->size;

	transcript->size = 0;
	if (size == 0 || text_append_escaped(&text, transcript->line, size) < 0 ||
	    buffer_append(&text, "", 1) < 0)
		return;

	char *line = (char *)text.data;
	remove_passwords(line);
	if (!transcript->first_error && after_any(line, error_prefixes, ARRAY_SIZE(error_prefixes)))
		transcript->first_error = must_strdup(text_after(line, "E: ") ?: line);
	if (!transcript->is_brief) {
		fprintf(stderr, INDENT "%s\n", line);
		return;
	}

	char **slot = &transcript->kept[transcript->count++ % TRANSCRIPT_KEPT_LINES];
	free(*slot);
	*slot = must_strdup(line);
	show_briefly(line);
}

void transcript_feed(struct transcript *transcript, const char *data, size_t size)
{
	for (size_t i = 0; i < size; i++) {
		bool ends_line = data[i] == '\n' || data[i] == '\r';

		if (!ends_line)
			transcript->line[transcript->size++] =
				(char)(data[i] == '\t' ? ' ' : data[i]);
		if (ends_line || transcript->size == sizeof(transcript->line))
			take_line(transcript);
	}
}

void transcript_end(struct transcript *transcript)
{
	take_line(transcript);
	if (transcript->is_brief && columns())
		fputs(ERASE_LINE, stderr);
}

void transcript_recall(const struct transcript *transcript)
{
	for (size_t i = 0; i < TRANSCRIPT_KEPT_LINES; i++) {
		const char *line =
			transcript->kept[(transcript->count + i) % TRANSCRIPT_KEPT_LINES];

		if (line)
			fprintf(stderr, INDENT "%s\n", line);
	}
}

void transcript_finish(struct transcript *transcript)
{
	for (size_t i = 0; i < TRANSCRIPT_KEPT_LINES; i++)
		free(transcript->kept[i]);
	free(transcript->first_error);
}
