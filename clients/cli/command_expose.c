#include "clients/cli/bridge.h"
#include "clients/cli/output.h"
#include "common/field.h"
#include "common/own.h"
#include "common/text.h"

static const struct option_spec options[] = {
	{ "close", 0, OPTION_FLAG, NULL, "Close these ports, whoever exposed them." },
	{ 0 },
};

static struct exposure {
	struct portspec spec;
	struct tcp_target target;
} exposures[BRIDGE_EXPOSURES_MAX];

static size_t exposure_count;
static struct invocation *running;

/* Only the targets on the command line are ever dialled, whatever a notification says. */
static const struct exposure *find_exposure(json_int_t port)
{
	for (size_t i = 0; i < exposure_count; i++)
		if (exposures[i].spec.inside == port)
			return &exposures[i];
	return NULL;
}

static void on_probe_answer(void *context, struct client_answer *answer, const struct fault *fault)
{
	const struct exposure *exposure = context;
	struct fault closed;

	(void)answer;
	fault_format(&closed, FAULT_NOT_FOUND, "Another client has closed port %u.",
		     exposure->spec.inside);
	bridge_fail(fault ? fault : &closed);
}

/* A port also closes when its session ends, and then any call says so. */
static void find_why_closed(const struct exposure *exposure)
{
	const struct client_request probe = { .session = running->session, .method = "port.list" };
	struct fault fault;

	if (client_send(&running->client, &probe, on_probe_answer, (void *)exposure, &fault) < 0)
		bridge_fail(&fault);
}

static void on_notification(const char *method, const json_t *params)
{
	const struct exposure *exposure = find_exposure(field_integer(params, "port"));

	if (exposure && text_equal(method, "port.connection"))
		bridge_take_up(&exposure->spec, &exposure->target, field_text(params, "id"));
	else if (exposure && text_equal(method, "port.closed"))
		find_why_closed(exposure);
}

static void on_full(bool full)
{
	client_pause(&running->client, full);
}

static int call_for_each(struct invocation *invocation, const char *method)
{
	int r = 0;

	for (size_t i = 0; r == 0 && i < exposure_count; i++)
		r = invocation_call(invocation, method,
				    json_pack("{si}", "port", exposures[i].spec.inside), NULL);
	return r;
}

static int announce(const struct portspec *spec, struct fault *fault)
{
	AUTO_FREE char *outside = portspec_format_outside(spec);
	AUTO_FREE char *line =
		must_format("localhost:%u in the session leads to %s", spec->inside, outside);

	return output_line(line, fault);
}

static int run(struct invocation *invocation)
{
	static const struct bridge_handler handler = { .on_full = on_full,
						       .on_notification = on_notification };
	int r = 0;

	running = invocation;
	for (const char *word; (word = invocation_word(invocation, exposure_count));
	     exposure_count++)
		if (portspec_parse_expose(word, &exposures[exposure_count].spec) < 0)
			return invocation_refuse(
				"\"%s\" is not PORT, PORT:LOCAL or PORT:HOST:PORT, "
				"such as 3000 or 80:localhost:3000.",
				word);
	if (field_is_true(invocation->options, "close"))
		return call_for_each(invocation, "port.close");

	for (size_t i = 0; r == 0 && i < exposure_count; i++)
		r = portspec_resolve(&exposures[i].spec, &exposures[i].target, &invocation->fault);
	if (r == 0)
		r = bridge_init(invocation, &handler);
	if (r == 0)
		r = call_for_each(invocation, "port.expose");
	for (size_t i = 0; r == 0 && i < exposure_count; i++)
		r = announce(&exposures[i].spec, &invocation->fault);
	return r < 0 ? r : bridge_run();
}

const struct command command_expose = {
	.name = "expose",
	.summary = "Bring a server of this machine into a session.",
	.usage = "[ID] PORT[:HOST:PORT]...",
	.details =
		"Until Ctrl-C, localhost:PORT in the session leads to the same port here, or to\n"
		"HOST:PORT as this machine sees it. Every program in the session can use it.\n",
	.example = "deskbox expose 3000\n"
		   "deskbox expose 3f2a 80:localhost:8080 5432:db.internal:5432\n",
	.options = options,
	.takes_session = true,
	.takes_ports = true,
	.words_min = 1,
	.words_max = BRIDGE_EXPOSURES_MAX,
	.run = run,
};
