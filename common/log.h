/*
 * One line on standard error for each call, whatever bytes the arguments hold. Never pass a
 * credential, an address that a client gave, or what was typed, run or printed in a session.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum log_level {
	LOG_LEVEL_ERROR,
	LOG_LEVEL_WARNING,
	LOG_LEVEL_INFO,
};

#define LOG_PRINTF(n) __attribute__((format(printf, n, (n) + 1)))

/* What each line of text starts with, such as "deskbox". The caller keeps name alive. */
void log_init(const char *name);

/*
 * For the manager: standard error is the operator's log from now on. A line that its reader has no
 * room for is dropped, and a later one says so.
 */
void log_open(bool as_json);

/* For a child that shares that log: "NAME=VALUE" for its environment, or NULL if there is none. */
char *log_variable(void);

/* In that child. process is its name in JSON, which the caller keeps alive. */
void log_inherit(const char *process);

/* Every later line is about this session. */
void log_set_session(const char *id);

/* These two are errors. The second logs "what: the text of error", and returns error. */
void log_line(const char *format, ...) LOG_PRINTF(1);
int log_errno(int error, const char *format, ...) LOG_PRINTF(2);

void log_warning(const char *format, ...) LOG_PRINTF(1);
void log_info(const char *format, ...) LOG_PRINTF(1);
void log_session(enum log_level level, const char *id, const char *format, ...) LOG_PRINTF(3);

/* An error that a worker wrote, or that is about one. */
void log_worker(const char *worker, const char *format, ...) LOG_PRINTF(2);

/* Like log_info, but on standard output, for whoever started the process. */
void log_announce(const char *format, ...) LOG_PRINTF(1);

/* How many lines this process has dropped. */
uint64_t log_dropped(void);
