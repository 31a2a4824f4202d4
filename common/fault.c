#include "common/fault.h"

#include <stdio.h>
#include <string.h>

#include "common/text.h"

static const char *const kind_names[FAULT_KIND_COUNT] = {
	[FAULT_INVALID_REQUEST] = "invalid_request",
	[FAULT_UNKNOWN_METHOD] = "unknown_method",
	[FAULT_INVALID_PARAMS] = "invalid_params",
	[FAULT_INTERNAL] = "internal",
	[FAULT_FORBIDDEN] = "forbidden",
	[FAULT_NOT_FOUND] = "not_found",
	[FAULT_SESSION_ENDED] = "session_ended",
	[FAULT_CAPACITY] = "capacity",
	[FAULT_TOO_LARGE] = "too_large",
	[FAULT_TIMEOUT] = "timeout",
	[FAULT_UNSUPPORTED] = "unsupported",
	[FAULT_PAUSED] = "paused",
	[FAULT_HUMAN_IN_CONTROL] = "human_in_control",
	[FAULT_STALE_REF] = "stale_ref",
	[FAULT_SETUP_FAILED] = "setup_failed",
	[FAULT_FILE_NOT_FOUND] = "file_not_found",
	[FAULT_PERMISSION_DENIED] = "permission_denied",
	[FAULT_IS_DIRECTORY] = "is_directory",
	[FAULT_INVALID_PATH] = "invalid_path",
	[FAULT_NO_SPACE] = "no_space",
	[FAULT_DIALOG_OPEN] = "dialog_open",
	[FAULT_PAGE_CRASHED] = "page_crashed",
	[FAULT_LOAD_FAILED] = "load_failed",
};

void fault_vformat(struct fault *fault, enum fault_kind kind, const char *format, va_list arguments)
{
	fault->kind = kind;
	vsnprintf(fault->message, sizeof(fault->message), format, arguments);
}

void fault_format(struct fault *fault, enum fault_kind kind, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	fault_vformat(fault, kind, format, arguments);
	va_end(arguments);
}

static enum fault_kind kind_of_errno(int error)
{
	if (error == -EMFILE || error == -ENFILE || error == -ENOMEM)
		return FAULT_CAPACITY;
	return error == -ENOSPC || error == -EDQUOT ? FAULT_NO_SPACE : FAULT_INTERNAL;
}

int fault_errno(struct fault *fault, int error, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	fault_vformat(fault, kind_of_errno(error), format, arguments);
	va_end(arguments);

	size_t used = strlen(fault->message);
	snprintf(fault->message + used, sizeof(fault->message) - used, ": %s.", strerror(-error));
	return error;
}

const char *fault_kind_name(enum fault_kind kind)
{
	return kind_names[kind];
}

int fault_kind_code(enum fault_kind kind)
{
	/* JSON-RPC defines the first four, and leaves -32000 to -32099 to the server. */
	if (kind <= FAULT_INTERNAL)
		return -32600 - (int)kind;
	return -32000 - (int)(kind - FAULT_INTERNAL);
}

enum fault_kind fault_kind_from_name(const char *name)
{
	for (enum fault_kind kind = 0; kind < FAULT_KIND_COUNT; kind++)
		if (text_equal(name, kind_names[kind]))
			return kind;
	return FAULT_INTERNAL;
}
