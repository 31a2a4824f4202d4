#include "manager/method.h"

#define FILE_SIZE_MAX 1e15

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

#define FILE_METHOD .ticket_roles = ROLE_AGENT, .scope = SCOPE_SESSION, .worker = WORKER_GUEST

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
	{ 0 },
};
