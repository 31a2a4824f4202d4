#include "clients/cli/mcp/stdio.h"

#include <poll.h>
#include <signal.h>

#include "clients/cli/outlet.h"
#include "common/frame.h"
#include "common/own.h"

#define READ_SIZE (64 * KIB)

/* With this much unread, no further requests are taken. */
#define OUTPUT_MAX (16 * MIB)
#define LAST_OUTPUT_MS 1000

static struct {
	struct mcp_protocol *protocol;
	struct watch *input; /* NULL for a file, as is the next. */
	struct watch *output;
	struct timer *file_reader;
	struct buffer queued;
	bool done;
} stdio;

static void on_end(void *context)
{
	(void)context;
	stdio.done = true;
	loop_stop();
}

static void update_watches(void)
{
	bool has_room = stdio.queued.size < OUTPUT_MAX && !stdio.done;

	if (stdio.output)
		watch_set(stdio.output, stdio.queued.size > 0 ? WATCH_WRITE : 0);
	if (stdio.input)
		watch_set(stdio.input, has_room ? WATCH_READ : 0);
	else if (has_room)
		timer_start(stdio.file_reader, 0);
}

static void write_queued(void)
{
	if (outlet_write(STDOUT_FILENO, !stdio.output, &stdio.queued) < 0) {
		buffer_finish(&stdio.queued);
		on_end(NULL);
	}
}

static void on_writable(void *context, int events)
{
	(void)context;
	(void)events;
	write_queued();
	update_watches();
}

void mcp_stdio_send(const json_t *message)
{
	if (frame_append_json(&stdio.queued, message) < 0 ||
	    buffer_append_text(&stdio.queued, "\n") < 0)
		on_end(NULL);
	on_writable(NULL, WATCH_WRITE);
}

static void read_input(void *context)
{
	uint8_t bytes[READ_SIZE];

	ssize_t n = read(STDIN_FILENO, bytes, sizeof(bytes));
	if (n > 0) {
		mcp_protocol_feed(stdio.protocol, bytes, (size_t)n);
	} else if (n == 0 || (errno != EAGAIN && errno != EINTR)) {
		mcp_protocol_feed(stdio.protocol, (const uint8_t *)"\n", 1);
		on_end(context);
	}
	update_watches();
}

static void on_readable(void *context, int events)
{
	(void)events;
	read_input(context);
}

void mcp_stdio_run(struct mcp_protocol *protocol)
{
	struct signal_watch *signals[] = {
		signal_watch_new(SIGINT, on_end, NULL),
		signal_watch_new(SIGTERM, on_end, NULL),
		signal_watch_new(SIGHUP, on_end, NULL),
	};

	stdio.protocol = protocol;
	stdio.input = outlet_watch(STDIN_FILENO, on_readable, NULL);
	stdio.output = outlet_watch(STDOUT_FILENO, on_writable, NULL);
	stdio.file_reader = timer_new(read_input, NULL);
	update_watches();
	while (!stdio.done)
		loop_run();
	for (size_t i = 0; i < ARRAY_SIZE(signals); i++)
		signal_watch_free(signals[i]);
}

void mcp_stdio_finish(void)
{
	struct pollfd output = { .fd = STDOUT_FILENO, .events = POLLOUT };

	while (stdio.queued.size > 0 && poll(&output, 1, LAST_OUTPUT_MS) > 0)
		write_queued();
	buffer_finish(&stdio.queued);
	watch_free(take_ptr(&stdio.input));
	watch_free(take_ptr(&stdio.output));
	timer_free(take_ptr(&stdio.file_reader));
}
