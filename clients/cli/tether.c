#include "clients/cli/tether.h"

#include <signal.h>

#include "clients/cli/console.h"
#include "clients/cli/outlet.h"
#include "common/field.h"
#include "common/log.h"
#include "common/own.h"
#include "common/text.h"

#define READ_SIZE (64 * KIB)
#define EXIT_CODE_MAX 255

/* Writes in flight. More than one, so that typing does not wait for a round trip. */
#define WRITES_MAX 16

/* How long a process has to end, once this one has been told to. */
#define GRACE_MS 2000

static const int caught[] = { SIGINT, SIGQUIT, SIGTERM, SIGHUP, SIGUSR1, SIGUSR2, SIGWINCH };

struct catcher {
	struct tether *tether;
	int number;
	struct signal_watch *watch;
};

struct tether {
	struct invocation *invocation;
	const struct tether_options *options;
	bool owns_process;
	bool has_terminal;
	bool is_raw;
	json_int_t process; /* 0 until it is known. */
	int early_signal;   /* One for the process, from before that. */

	struct watch *watches[3]; /* By descriptor. NULL for a file. */
	struct console_escape escape;
	bool reading;
	size_t write_count;

	/* The connection is paused until this has been written. */
	struct buffer output;
	int output_fd;
	bool output_broken;

	struct catcher catchers[ARRAY_SIZE(caught)];
	struct timer *grace;

	bool done;
	int status; /* If it is not 0 before the end, it is why this process is leaving. */
	json_t *outcome;
};

int tether_exit_status(const json_t *outcome)
{
	json_int_t code = field_integer(outcome, "exit_code");

	if (field_is_true(outcome, "timed_out"))
		return EXIT_TIMEOUT;

	/* A code that an exit status cannot hold must not wrap round to success. */
	return code >= 0 && code <= EXIT_CODE_MAX ? (int)code : EXIT_FAILURE;
}

static void finish(void *context)
{
	struct tether *tether = context;

	tether->done = true;
	loop_stop();
}

static void on_failure(void *context, const struct fault *fault)
{
	struct tether *tether = context;

	if (tether->done)
		return;
	tether->invocation->fault = *fault;
	tether->status = -EIO;
	finish(tether);
}

/* Takes params. */
static void send_call(struct tether *tether, const char *method, json_t *params, const void *data,
		      size_t size, client_answer_fn *on_answer)
{
	struct invocation *invocation = tether->invocation;
	const struct client_request request = {
		.session = invocation->session,
		.method = method,
		.params = params,
		.data = data,
		.size = size,
	};
	struct fault fault;

	if (tether->process != 0)
		json_object_set_new(params, "process", json_integer(tether->process));
	if (tether->done)
		json_decref(params);
	else if (client_send(&invocation->client, &request, on_answer, tether, &fault) < 0)
		on_failure(tether, &fault);
}

static void send_signal(struct tether *tether, int number)
{
	if (tether->process == 0)
		tether->early_signal = number;
	else
		send_call(tether, "exec.signal", json_pack("{si}", "signal", number), NULL, 0,
			  NULL);
}

static void send_size(struct tether *tether)
{
	int columns, rows;

	if (!tether->is_raw)
		return;
	console_size(&columns, &rows);
	send_call(tether, "exec.resize", json_pack("{si si}", "cols", columns, "rows", rows), NULL,
		  0, NULL);
}

/* A process that was only attached to runs on. An interactive shell heeds no SIGTERM. */
static void leave(struct tether *tether, int number, int status)
{
	tether->status = tether->status ?: status;
	if (!tether->owns_process) {
		finish(tether);
		return;
	}
	send_signal(tether, tether->has_terminal && number != SIGKILL ? SIGHUP : number);
	if (!timer_is_running(tether->grace))
		timer_start(tether->grace, GRACE_MS);
}

static void on_signal(void *context)
{
	const struct catcher *catcher = context;
	struct tether *tether = catcher->tether;
	const struct tether_options *options = tether->options;
	bool is_in_charge = tether->owns_process || options->passes_input;
	int number = catcher->number;

	if (number == SIGWINCH)
		send_size(tether);
	else if (number == SIGUSR1 || number == SIGUSR2 ||
		 (number == SIGINT && is_in_charge && !options->is_impatient))
		send_signal(tether, number);
	else
		leave(tether, number == SIGQUIT ? SIGKILL : number, 128 + number);
}

static void pump_input(struct tether *tether);

/* A process may stop reading, and that is no reason to stop following it. */
static void on_written(void *context, struct client_answer *answer, const struct fault *fault)
{
	struct tether *tether = context;

	(void)answer;
	tether->write_count--;
	if (fault && fault->kind != FAULT_INVALID_PARAMS && fault->kind != FAULT_SESSION_ENDED)
		on_failure(tether, fault);
	if (fault && !tether->is_raw)
		tether->reading = false;
	pump_input(tether);
}

static void read_input(struct tether *tether)
{
	static uint8_t input[READ_SIZE], filtered[READ_SIZE + 1];

	ssize_t n = read(STDIN_FILENO, input, sizeof(input));
	if (n < 0 && errno == EAGAIN)
		return;

	size_t size = n > 0 ? (size_t)n : 0;
	if (tether->is_raw)
		size = console_filter(&tether->escape, input, size, filtered);

	/* The end of what one visitor has to say is not the end of the process's input. */
	tether->reading = n > 0;
	tether->write_count++;
	send_call(tether, "exec.write", json_pack("{sb}", "eof", n <= 0 && tether->owns_process),
		  tether->is_raw ? filtered : input, size, on_written);
	if (tether->escape.wants_out)
		finish(tether);
}

static bool wants_input(const struct tether *tether)
{
	return tether->reading && tether->write_count < WRITES_MAX && !tether->done;
}

static void pump_input(struct tether *tether)
{
	struct watch *watch = tether->watches[STDIN_FILENO];

	while (!watch && wants_input(tether))
		read_input(tether);
	if (watch)
		watch_set(watch, wants_input(tether) ? WATCH_READ : 0);
}

static void on_input(void *tether, int events)
{
	(void)events;
	read_input(tether);
	pump_input(tether);
}

static void flush_output(void *context, int events)
{
	struct tether *tether = context;
	struct watch *watch = tether->watches[tether->output_fd];

	(void)events;
	int r = outlet_write(tether->output_fd, !watch, &tether->output);
	if (r < 0) {
		if (r != -EPIPE)
			log_errno(r, "Cannot write the output");
		buffer_finish(&tether->output);
		tether->output_broken = true;
		leave(tether, SIGPIPE, r == -EPIPE ? 128 + SIGPIPE : EXIT_FAILURE);
	}
	if (watch)
		watch_set(watch, tether->output.size > 0 ? WATCH_WRITE : 0);
	client_pause(&tether->invocation->client, tether->output.size > 0);
}

static void on_process_exit(struct tether *tether, json_t *params)
{
	const char *message = field_text(json_object_get(params, "error"), "message");
	struct fault fault;

	if (message) {
		fault_format(&fault, FAULT_SESSION_ENDED, "%s", message);
		on_failure(tether, &fault);
		return;
	}
	tether->outcome = json_incref(params);
	finish(tether);
}

static void on_notification(void *context, const char *method, json_t *params, struct buffer *data)
{
	struct tether *tether = context;

	if (tether->done)
		return;
	if (text_equal(method, "exec.exit")) {
		on_process_exit(tether, params);
	} else if (text_equal(method, "exec.output") && !tether->output_broken) {
		buffer_finish(&tether->output);
		tether->output = buffer_take(data);
		tether->output_fd = text_equal(field_text(params, "stream"), "stderr")
					    ? STDERR_FILENO
					    : STDOUT_FILENO;
		flush_output(tether, 0);
	}
}

static void on_opened(void *context, struct client_answer *answer, const struct fault *fault)
{
	struct tether *tether = context;

	if (fault) {
		on_failure(tether, fault);
		return;
	}
	tether->process = field_integer(answer->result, "process");
	tether->has_terminal |= field_is_true(answer->result, "pty");
	tether->reading = tether->options->passes_input;
	tether->is_raw = tether->has_terminal && tether->reading && console_make_raw() == 0;

	if (tether->early_signal != 0)
		send_signal(tether, tether->early_signal);
	send_size(tether);
	pump_input(tether);
}

static void tether_init(struct tether *tether)
{
	static const struct client_listener listener = {
		.on_notification = on_notification,
		.on_closed = on_failure,
	};

	if (tether->options->passes_input)
		tether->watches[STDIN_FILENO] = outlet_watch(STDIN_FILENO, on_input, tether);
	tether->watches[STDOUT_FILENO] = outlet_watch(STDOUT_FILENO, flush_output, tether);
	tether->watches[STDERR_FILENO] = outlet_watch(STDERR_FILENO, flush_output, tether);

	for (size_t i = 0; i < ARRAY_SIZE(caught); i++) {
		struct catcher *catcher = &tether->catchers[i];
		struct sigaction before;

		/* Under nohup, a hang-up is meant to be ignored. */
		*catcher = (struct catcher){ .tether = tether, .number = caught[i] };
		if (caught[i] != SIGHUP || sigaction(SIGHUP, NULL, &before) < 0 ||
		    before.sa_handler != SIG_IGN)
			catcher->watch = signal_watch_new(caught[i], on_signal, catcher);
	}
	tether->grace = timer_new(finish, tether);
	client_listen(&tether->invocation->client, &listener, tether);
}

/* Hangs up, since calls that are still in flight would answer to a tether that has gone. */
static void tether_finish(struct tether *tether)
{
	struct client *client = &tether->invocation->client;

	console_restore(!tether->outcome || tether->status != 0);
	client_listen(client, NULL, NULL);
	client_finish(client);
	client_pause(client, false);
	for (size_t i = 0; i < ARRAY_SIZE(tether->watches); i++)
		watch_free(tether->watches[i]);
	for (size_t i = 0; i < ARRAY_SIZE(caught); i++)
		signal_watch_free(tether->catchers[i].watch);
	timer_free(tether->grace);
	buffer_finish(&tether->output);
}

int tether_run(struct invocation *invocation, const struct tether_options *options)
{
	struct tether tether = {
		.invocation = invocation,
		.options = options,
		.owns_process = text_equal(options->method, "exec.start"),
		.has_terminal = field_exists(options->params, "pty"),
	};

	tether_init(&tether);
	send_call(&tether, options->method, options->params, NULL, 0, on_opened);
	while (!tether.done)
		loop_run();
	tether_finish(&tether);

	AUTO_JSON json_t *outcome = tether.outcome;
	if (tether.escape.wants_out && !options->is_impatient)
		log_line("It runs on; `deskbox attach -i %s %lld` goes back to it.",
			 invocation->session, tether.process);
	if (field_is_true(outcome, "timed_out"))
		log_line(
			"The command timed out and was killed; raise --timeout to give it longer.");
	return tether.status ?: tether_exit_status(outcome);
}
