#include <string.h>

#include "clients/cli/bridge.h"
#include "clients/cli/output.h"
#include "common/own.h"

#define FORWARDS_MAX 64

static struct forward {
	struct portspec spec;
	struct tcp_listener *listener;
} forwards[FORWARDS_MAX];

static size_t forward_count;

static void on_caller(void *context, int fd)
{
	const struct forward *forward = context;

	bridge_connect(forward->spec.inside, fd);
}

static void on_full(bool full)
{
	for (size_t i = 0; i < forward_count; i++)
		tcp_listener_pause(forwards[i].listener, full);
}

static int start_listening(struct forward *forward, struct fault *fault)
{
	int r = tcp_listener_new(forward->spec.outside, on_caller, forward, &forward->listener);
	if (r < 0)
		return fault_set(fault, FAULT_INVALID_PARAMS,
				 "Cannot listen on port %u of this machine (%s); choose another "
				 "with LOCAL:%u, or any free one with 0:%u.",
				 forward->spec.outside, strerror(-r), forward->spec.inside,
				 forward->spec.inside);
	return 0;
}

static int announce(const struct forward *forward, struct fault *fault)
{
	AUTO_FREE char *line =
		must_format("localhost:%u leads to port %u in the session",
			    tcp_listener_port(forward->listener), forward->spec.inside);

	return output_line(line, fault);
}

static int run(struct invocation *invocation)
{
	static const struct bridge_handler handler = { .on_full = on_full };

	for (const char *word; (word = invocation_word(invocation, forward_count)); forward_count++)
		if (portspec_parse_forward(word, &forwards[forward_count].spec) < 0)
			return invocation_refuse("\"%s\" is not PORT or LOCAL:PORT, such as 3000 "
						 "or 8080:3000.",
						 word);

	int r = bridge_init(invocation, &handler);
	for (size_t i = 0; r == 0 && i < forward_count; i++)
		r = start_listening(&forwards[i], &invocation->fault);
	for (size_t i = 0; r == 0 && i < forward_count; i++)
		r = announce(&forwards[i], &invocation->fault);
	return r < 0 ? r : bridge_run();
}

const struct command command_forward = {
	.name = "forward",
	.summary = "Bring a session's server to this machine.",
	.usage = "[ID] [LOCAL:]PORT...",
	.details =
		"It listens on this machine's loopback only, until Ctrl-C. LOCAL is the same as\n"
		"PORT unless it is given, and 0 is any free port.\n",
	.example = "deskbox forward 3000\n"
		   "deskbox forward 3f2a 8080:3000 5432\n",
	.takes_session = true,
	.takes_ports = true,
	.words_min = 1,
	.words_max = FORWARDS_MAX,
	.run = run,
};
