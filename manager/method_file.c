#include "manager/call.h"

#define FILE_SIZE_MAX 1e15
#define LISTED_MAX 100000

/* The guest ends a file operation after this long, and says so itself. */
#define JOB_TIMEOUT_MS 60000

/* The guest judges paths, so that a bad one is always invalid_path. */
#define PATH_PARAM                                                                          \
	{                                                                                   \
		"path", PARAM_TEXT, "An absolute path.", .required = true, .max = 64 * KIB, \
							 .may_hold_nul = true               \
	}

static const struct param read_params[] = {
	PATH_PARAM,
	{ "offset", PARAM_INTEGER, "Where to start, in bytes.", .max = FILE_SIZE_MAX },
	{ "length", PARAM_INTEGER, "How many bytes at most.", .max = FILE_SIZE_MAX },
	{ 0 },
};

static const struct param read_results[] = {
	{ "data", PARAM_BYTES, "What was read.", .required = true },
	{ "size", PARAM_INTEGER, "Of the whole file, in bytes.", .required = true },
	{ 0 },
};

static const struct param write_params[] = {
	PATH_PARAM,
	{ "data", PARAM_BYTES, "The new contents.", .required = true },
	{ "mode", PARAM_INTEGER, "Permission bits: 493 is 0755.", .max = 07777 },
	{ 0 },
};

static const struct param write_results[] = {
	{ "size", PARAM_INTEGER, "Of the file, in bytes.", .required = true },
	{ 0 },
};

#define LIMIT_PARAM(count)                                                                         \
	{                                                                                          \
		"limit", PARAM_INTEGER, "How many to return at most.", .fallback = #count,         \
								       .min = 1, .max = LISTED_MAX \
	}

#define TRUNCATED_RESULT                                                                          \
	{                                                                                         \
		"truncated", PARAM_BOOLEAN,                                                       \
			"There are more than `limit`, or than fit in 1000 KiB.", .required = true \
	}

/* One entry of a directory. */
static const struct param entry_results[] = {
	{ "name", PARAM_TEXT, "In a list, its path from the directory listed.", .required = true },
	{ "type", PARAM_TEXT, "`other` is a FIFO, a socket or a device.", .required = true,
	  .choices = PARAM_CHOICES("file", "directory", "symlink", "other") },
	{ "size", PARAM_INTEGER, "In bytes.", .required = true },
	{ "mode", PARAM_INTEGER, "Permission bits.", .required = true, .max = 07777 },
	{ "modified", PARAM_NUMBER, "In seconds since 1970.", .required = true },
	{ "target", PARAM_TEXT, .doc = "What a symbolic link holds." },
	{ "unreadable", PARAM_BOOLEAN,
	  .doc = "In a list: `agent` cannot list this directory, or learn this entry's details." },
	{ 0 },
};

static const struct param list_params[] = {
	PATH_PARAM,
	{ "recursive", PARAM_BOOLEAN, "Also all that is below it.", .fallback = "false" },
	{ "after", PARAM_TEXT, "The last `name` of a truncated list, to get the next part.",
	  .max = 64 * KIB },
	LIMIT_PARAM(10000),
	{ 0 },
};

static const struct param list_results[] = {
	{ "entries", PARAM_LIST, "In order of name, each directory before what it holds.",
	  .required = true, .inner = PARAM_OF(.type = PARAM_OBJECT, .inner = entry_results) },
	TRUNCATED_RESULT,
	{ 0 },
};

static const struct param stat_params[] = {
	PATH_PARAM,
	{ "follow", PARAM_BOOLEAN, "Describe what a symbolic link leads to.", .fallback = "false" },
	{ 0 },
};

static const struct param mkdir_params[] = {
	PATH_PARAM,
	{ "mode", PARAM_INTEGER, "Permission bits, also for one that exists. A new one has 0755.",
	  .max = 07777 },
	{ 0 },
};

static int allow_time(struct call *call, struct fault *fault)
{
	(void)fault;
	call->work_ms = JOB_TIMEOUT_MS;
	return 0;
}

#define FILE_METHOD                                                                \
	.ticket_roles = ROLE_AGENT, .scope = SCOPE_SESSION, .prepare = allow_time, \
	.worker = WORKER_GUEST

const struct method methods_file[] = {
	{
		.name = "file.read",
		.doc = "Read a file, with the rights of `agent`.",
		FILE_METHOD,
		.params = read_params,
		.results = read_results,
	},
	{
		.name = "file.write",
		.doc = "Write a whole file or nothing, as `agent`. Missing parents are made.",
		FILE_METHOD,
		.params = write_params,
		.results = write_results,
	},
	{
		.name = "file.list",
		.doc = "List a directory, following no link below it.",
		FILE_METHOD,
		.params = list_params,
		.results = list_results,
	},
	{
		.name = "file.stat",
		.doc = "Describe one file, directory or link.",
		FILE_METHOD,
		.params = stat_params,
		.results = entry_results,
	},
	{
		.name = "file.mkdir",
		.doc = "Make a directory and its missing parents. One that exists is no error.",
		FILE_METHOD,
		.params = mkdir_params,
	},
	{ 0 },
};
