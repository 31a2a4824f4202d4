/* An error on its way to a user: a stable kind, and one sentence that names the cause. */
#pragma once

#include <errno.h>
#include <stdarg.h>

/* A kind's JSON-RPC code follows from its place here, so new kinds go at the end. */
enum fault_kind {
	FAULT_INVALID_REQUEST,
	FAULT_UNKNOWN_METHOD,
	FAULT_INVALID_PARAMS,
	FAULT_INTERNAL,
	FAULT_FORBIDDEN,
	FAULT_NOT_FOUND,
	FAULT_SESSION_ENDED,
	FAULT_CAPACITY,
	FAULT_TOO_LARGE,
	FAULT_TIMEOUT,
	FAULT_UNSUPPORTED,
	FAULT_PAUSED,
	FAULT_HUMAN_IN_CONTROL,
	FAULT_STALE_REF,
	FAULT_SETUP_FAILED,
	FAULT_FILE_NOT_FOUND,
	FAULT_PERMISSION_DENIED,
	FAULT_IS_DIRECTORY,
	FAULT_INVALID_PATH,
	FAULT_NO_SPACE,
	FAULT_DIALOG_OPEN,
	FAULT_PAGE_CRASHED,
	FAULT_LOAD_FAILED,
	FAULT_KIND_COUNT,
};

#define FAULT_MESSAGE_SIZE 2048

/* A longer message is cut. It may hold any bytes, so send it through text_to_json or log_line. */
struct fault {
	enum fault_kind kind;
	char message[FAULT_MESSAGE_SIZE];
};

void fault_format(struct fault *fault, enum fault_kind kind, const char *format, ...)
	__attribute__((format(printf, 3, 4)));
void fault_vformat(struct fault *fault, enum fault_kind kind, const char *format, va_list arguments)
	__attribute__((format(printf, 3, 0)));

/* Fills in a fault and gives -EINVAL, so that a function can end with `return fault_set(...)`. */
#define fault_set(fault, kind, ...) (fault_format(fault, kind, __VA_ARGS__), -EINVAL)

/*
 * Sets "what: the text of error.", and returns error, a negative errno. The kind is capacity or
 * no_space if the machine has run out of something, and otherwise internal.
 */
int fault_errno(struct fault *fault, int error, const char *format, ...)
	__attribute__((format(printf, 3, 4)));

const char *fault_kind_name(enum fault_kind kind);
int fault_kind_code(enum fault_kind kind);

/* An unknown name, or NULL, gives FAULT_INTERNAL. */
enum fault_kind fault_kind_from_name(const char *name);
