#include "common/log.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#include "common/file.h"
#include "common/limits.h"
#include "common/own.h"
#include "common/sink.h"
#include "common/text.h"

#define LOG_TEXT_MAX 2048

/* Its value is the format, and then perhaps a colon and a session's id. */
#define VARIABLE "DESKBOX_LOG"

struct record {
	enum log_level level;
	const char *session; /* NULL for the process's own, if it has one. */
	const char *worker;
	const char *cause;
	bool to_stdout;
};

static struct {
	const char *name;
	const char *process; /* NULL unless standard error is the operator's log. */
	char session[SESSION_ID_SIZE];
	bool as_json;
	uint64_t dropped, dropped_told;
} own = { .name = "deskbox" };

void log_init(const char *name)
{
	own.name = name;
}

static void join(const char *process, bool as_json)
{
	signal(SIGPIPE, SIG_IGN);
	own.process = process;
	own.as_json = as_json;
}

/* Or the next file or socket to be opened would get the log. */
static void fill_standard_descriptors(void)
{
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0)
			(void)!open("/dev/null", O_RDWR);
}

void log_open(bool as_json)
{
	fill_standard_descriptors();
	sink_prepare(STDERR_FILENO);
	join("manager", as_json);
}

char *log_variable(void)
{
	static char text[sizeof(VARIABLE "=json:") + SESSION_ID_SIZE];

	snprintf(text, sizeof(text), VARIABLE "=%s:%s", own.as_json ? "json" : "text", own.session);
	return own.process ? text : NULL;
}

void log_inherit(const char *process)
{
	const char *value = getenv(VARIABLE);
	const char *colon = value ? strchr(value, ':') : NULL;

	if (!colon)
		return;
	join(process, text_after(value, "json:"));
	log_set_session(colon + 1);
}

void log_set_session(const char *id)
{
	snprintf(own.session, sizeof(own.session), "%s", id);
}

uint64_t log_dropped(void)
{
	return own.dropped;
}

static json_t *time_now(void)
{
	char seconds[sizeof("2000-01-01T00:00:00")];
	struct timespec now;
	struct tm parts;

	clock_gettime(CLOCK_REALTIME, &now);
	if (!gmtime_r(&now.tv_sec, &parts) || !strftime(seconds, sizeof(seconds), "%FT%T", &parts))
		return json_null();
	return json_sprintf("%s.%03ldZ", seconds, now.tv_nsec / 1000000);
}

static int format_json(struct buffer *line, const struct record *record, const char *message)
{
	static const char *const levels[] = { "error", "warning", "info" };
	AUTO_JSON json_t *object = json_pack(
		"{so ss ss ss* ss}", "time", time_now(), "level", levels[record->level], "process",
		record->worker ?: own.process, "session", record->session, "message", message);
	AUTO_FREE char *text = json_dumps(object, JSON_COMPACT | JSON_ENSURE_ASCII);

	return text ? buffer_printf(line, "%s\n", text) : -ENOMEM;
}

static int format_text(struct buffer *line, const struct record *record, const char *message)
{
	const char *prefixes[] = { own.name, record->session, record->worker,
				   record->level == LOG_LEVEL_WARNING ? "warning" : NULL };

	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++)
		if (prefixes[i] && buffer_printf(line, "%s: ", prefixes[i]) < 0)
			return -ENOMEM;
	return buffer_printf(line, "%s\n", message);
}

/* The message is inert in JSON too, since what reads that prints it in the end. */
static int format_line(struct buffer *line, const struct record *record, const char *text,
		       size_t size)
{
	AUTO_BUFFER struct buffer message = { 0 };

	if (text_append_escaped(&message, text, size) < 0 ||
	    (text[size] && buffer_append_text(&message, "...") < 0) ||
	    (record->cause && buffer_printf(&message, ": %s", record->cause) < 0) ||
	    buffer_terminate(&message) < 0)
		return -ENOMEM;
	line->size = 0;
	return (own.as_json ? format_json : format_text)(line, record, (const char *)message.data);
}

/* One write of at most PIPE_BUF, so that the lines of several processes do not mix. */
static int write_record(struct record record, const char *text)
{
	AUTO_BUFFER struct buffer line = { 0 };
	int fd = record.to_stdout ? STDOUT_FILENO : STDERR_FILENO;
	size_t size = strlen(text);

	if (!record.session && own.session[0])
		record.session = own.session;

	int r = format_line(&line, &record, text, size);
	while (r == 0 && own.process && line.size > PIPE_BUF && size > 0) {
		size = size * 3 / 4;
		r = format_line(&line, &record, text, size);
	}
	return r ?: (own.process ? sink_write : file_write_all)(fd, line.data, line.size);
}

static void tell_dropped(void)
{
	char text[80];

	if (own.dropped == own.dropped_told)
		return;
	snprintf(text, sizeof(text), "Lines that the log had no room for: %" PRIu64 ".",
		 own.dropped - own.dropped_told);
	if (write_record((struct record){ .level = LOG_LEVEL_WARNING }, text) == 0)
		own.dropped_told = own.dropped;
}

__attribute__((format(printf, 2, 0))) static void log_record(const struct record *record,
							     const char *format, va_list arguments)
{
	char text[LOG_TEXT_MAX];
	int saved = errno;

	vsnprintf(text, sizeof(text), format, arguments);
	tell_dropped();
	if (write_record(*record, text) < 0 && own.process && !record->to_stdout)
		own.dropped++;
	errno = saved;
}

/* The body of a function whose last named parameter is `format`. */
#define LOG_ARGUMENTS(...)                                                      \
	do {                                                                    \
		va_list arguments;                                              \
		va_start(arguments, format);                                    \
		log_record(&(struct record){ __VA_ARGS__ }, format, arguments); \
		va_end(arguments);                                              \
	} while (0)

void log_line(const char *format, ...)
{
	LOG_ARGUMENTS(.level = LOG_LEVEL_ERROR);
}

int log_errno(int error, const char *format, ...)
{
	LOG_ARGUMENTS(.level = LOG_LEVEL_ERROR, .cause = strerror(-error));
	return error;
}

void log_warning(const char *format, ...)
{
	LOG_ARGUMENTS(.level = LOG_LEVEL_WARNING);
}

void log_info(const char *format, ...)
{
	LOG_ARGUMENTS(.level = LOG_LEVEL_INFO);
}

void log_session(enum log_level level, const char *id, const char *format, ...)
{
	LOG_ARGUMENTS(.level = level, .session = id);
}

void log_worker(const char *worker, const char *format, ...)
{
	LOG_ARGUMENTS(.level = LOG_LEVEL_ERROR, .worker = worker);
}

void log_announce(const char *format, ...)
{
	LOG_ARGUMENTS(.level = LOG_LEVEL_INFO, .to_stdout = true);
}
