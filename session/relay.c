#include "session/relay.h"

#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>

#include "common/log.h"
#include "common/loop.h"
#include "common/own.h"

#define READ_SIZE (16 * KIB)

/* As much as a pipe can be made to hold, so that draining ends even if a writer goes on. */
#define DRAIN_READS_MAX (MIB / READ_SIZE)

struct relay {
	const char *name;
	int output_fd;
	int input_fd;
	struct watch *watch;

	char line[RELAY_LINE_MAX];
	size_t line_size;
	size_t bytes_logged;
	size_t lines_logged;
};

static bool is_spent(const struct relay *relay)
{
	return relay->bytes_logged >= RELAY_BYTES_MAX || relay->lines_logged >= RELAY_LINES_MAX;
}

static void flush_line(struct relay *relay)
{
	if (relay->line_size > 0 && !is_spent(relay)) {
		log_worker(relay->name, "%.*s", (int)relay->line_size, relay->line);
		relay->bytes_logged += relay->line_size;
		relay->lines_logged++;
		if (is_spent(relay))
			log_worker(relay->name, "too much output; the rest is dropped");
	}
	relay->line_size = 0;
}

/* Returns whether anything came. */
static bool read_once(struct relay *relay)
{
	char data[READ_SIZE];
	ssize_t n = read(relay->output_fd, data, sizeof(data));

	for (ssize_t i = 0; i < n && !is_spent(relay); i++) {
		bool ends_line = data[i] == '\n' || data[i] == '\0';

		if (!ends_line)
			relay->line[relay->line_size++] = data[i];
		if (ends_line || relay->line_size == RELAY_LINE_MAX)
			flush_line(relay);
	}
	return n > 0;
}

static void drain(struct relay *relay)
{
	for (size_t i = 0; i < DRAIN_READS_MAX && read_once(relay); i++)
		;
	flush_line(relay);
}

static void on_readable(void *context, int events)
{
	(void)events;
	read_once(context);
}

int relay_new(struct relay **ret, const char *name)
{
	int ends[2];

	if (pipe2(ends, O_CLOEXEC) < 0)
		return -errno;

	AUTO_CLOSE int output_fd = ends[0];
	AUTO_CLOSE int input_fd = ends[1];
	AUTO_FREE struct relay *relay = must_alloc(sizeof(*relay));

	relay->watch = watch_new(output_fd, WATCH_READ, on_readable, relay);
	if (!relay->watch)
		return -ENOMEM;
	relay->name = name;
	relay->output_fd = take_fd(&output_fd);
	relay->input_fd = take_fd(&input_fd);
	*ret = take_ptr(&relay);
	return 0;
}

void relay_free(struct relay *relay)
{
	if (!relay)
		return;
	drain(relay);
	watch_free(relay->watch);
	close(relay->output_fd);
	close(relay->input_fd);
	free(relay);
}

int relay_input(const struct relay *relay)
{
	return relay->input_fd;
}

void relay_remark(struct relay *relay, const char *format, ...)
{
	va_list arguments;

	drain(relay);
	va_start(arguments, format);
	int length = vsnprintf(relay->line, sizeof(relay->line), format, arguments);
	va_end(arguments);

	if (length > 0)
		relay->line_size =
			(size_t)length < RELAY_LINE_MAX ? (size_t)length : RELAY_LINE_MAX - 1;
	flush_line(relay);
}
