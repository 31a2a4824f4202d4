#include "manager/call.h"
#include "manager/contents.h"

#define FILE_SIZE_MAX 1e15
#define LISTED_MAX 100000
#define EDIT_TEXT_MAX (16 * MIB)
#define PATTERN_MAX (16 * KIB)

/* The guest ends a file operation after this long, and says so itself. */
#define JOB_TIMEOUT_S 60

/* The guest judges paths, so that a bad one is always invalid_path. */
#define PATH_LIMITS .max = 64 * KIB, .may_hold_nul = true
#define PATH_PARAM                                                                     \
	{                                                                              \
		"path", PARAM_TEXT, "An absolute path.", .required = true, PATH_LIMITS \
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

static const char *const entry_types[] = { "file", "directory", "symlink", "other", NULL };

/* One entry of a directory. */
static const struct param entry_results[] = {
	{ "name", PARAM_TEXT, "In a list, its path from the directory listed.", .required = true },
	{ "type", PARAM_TEXT, "`other` is a FIFO, a socket or a device.", .required = true,
	  .choices = entry_types },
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

static const struct param symlink_params[] = {
	PATH_PARAM,
	{ "target", PARAM_TEXT, "What the link holds.", .required = true, .min = 1,
	  .max = 64 * KIB },
	{ 0 },
};

static const struct param mkdir_params[] = {
	PATH_PARAM,
	{ "mode", PARAM_INTEGER, "Permission bits, also for one that exists. A new one has 0755.",
	  .max = 07777 },
	{ 0 },
};

static const struct param edit_params[] = {
	PATH_PARAM,
	{ "old", PARAM_TEXT, "The exact text to replace.", .required = true, .min = 1,
	  .max = EDIT_TEXT_MAX, .may_hold_nul = true },
	{ "new", PARAM_TEXT, "What takes its place.", .required = true, .max = EDIT_TEXT_MAX,
	  .may_hold_nul = true },
	{ "all", PARAM_BOOLEAN, "Replace every match. Otherwise there has to be just one.",
	  .fallback = "false" },
	{ 0 },
};

static const struct param edit_results[] = {
	{ "count", PARAM_INTEGER, "How many matches were replaced.", .required = true },
	{ 0 },
};

static const struct param remove_params[] = {
	PATH_PARAM,
	{ "recursive", PARAM_BOOLEAN, "Also a directory that is not empty.", .fallback = "false" },
	{ 0 },
};

static const struct param move_params[] = {
	PATH_PARAM,
	{ "to", PARAM_TEXT, "The whole new path.", .required = true, PATH_LIMITS },
	{ "replace", PARAM_BOOLEAN, "Replace a file or an empty directory that is there.",
	  .fallback = "true" },
	{ 0 },
};

#define SKIPPED_RESULT                                                                        \
	{                                                                                     \
		"skipped", PARAM_INTEGER, "How many files or directories could not be read.", \
			.required = true                                                      \
	}

static const struct param changes_params[] = {
	PATH_PARAM,
	{ "after", PARAM_TEXT, "The last `path` of a truncated list, to get the next part.",
	  .max = 64 * KIB },
	LIMIT_PARAM(10000),
	{ "details", PARAM_BOOLEAN, "Add `before` and `now` to each change.", .fallback = "false" },
	{ 0 },
};

static const struct param baseline_params[] = {
	PATH_PARAM,
	{ 0 },
};

static const struct param change_members[] = {
	{ "path", PARAM_TEXT, "Absolute, and through no link.", .required = true },
	{ "change", PARAM_TEXT, "Compared with the session's start.", .required = true,
	  .choices = PARAM_CHOICES("added", "modified", "deleted") },
	{ "type", PARAM_TEXT, "What it is, or was if deleted.", .required = true,
	  .choices = entry_types },
	{ "before", PARAM_OBJECT, "With `details`: what it was, unless added.",
	  .inner = entry_results },
	{ "now", PARAM_OBJECT, "With `details`: what it is, unless deleted.",
	  .inner = entry_results },
	{ 0 },
};

static const struct param changes_results[] = {
	{ "changes", PARAM_LIST, "In the order of `file.list`.", .required = true,
	  .inner = PARAM_OF(.type = PARAM_OBJECT, .inner = change_members) },
	TRUNCATED_RESULT,
	SKIPPED_RESULT,
	{ 0 },
};

#define SEARCH_PATH_PARAM                                                                 \
	{                                                                                 \
		"path", PARAM_TEXT, "Where to search.", .fallback = "\"" AGENT_HOME "\"", \
							PATH_LIMITS                       \
	}

#define EXCLUDE_PARAM                                                                      \
	{                                                                                  \
		"exclude", PARAM_TEXT, "A glob for what to leave out, with all below it.", \
			.min = 1, .max = PATTERN_MAX                                       \
	}

#define SEARCH_TIMEOUT_PARAM                                                \
	{                                                                   \
		"timeout_s", PARAM_NUMBER, "Give up after this long.",      \
			.fallback = "60", .min = 0.01, .max = JOB_TIMEOUT_S \
	}

static const struct param glob_params[] = {
	{ "pattern", PARAM_TEXT, "A glob such as `src/**/*.{c,h}`, from `path` unless absolute.",
	  .required = true, .min = 1, .max = PATTERN_MAX },
	SEARCH_PATH_PARAM,
	EXCLUDE_PARAM,
	LIMIT_PARAM(1000),
	SEARCH_TIMEOUT_PARAM,
	{ 0 },
};

static const struct param glob_results[] = {
	{ "matches", PARAM_LIST, "Absolute paths, in the order of `file.list`.", .required = true,
	  .inner = PARAM_OF(.type = PARAM_TEXT) },
	TRUNCATED_RESULT,
	SKIPPED_RESULT,
	{ 0 },
};

static const struct param grep_params[] = {
	{ "pattern", PARAM_TEXT, "A Perl-compatible regular expression.", .required = true,
	  .min = 1, .max = PATTERN_MAX },
	SEARCH_PATH_PARAM,
	{ "literal", PARAM_BOOLEAN, "`pattern` is plain text.", .fallback = "false" },
	{ "ignore_case", PARAM_BOOLEAN, "Upper and lower case are the same.", .fallback = "false" },
	{ "glob", PARAM_TEXT, "Search only the files that match, such as `*.py`.", .min = 1,
	  .max = PATTERN_MAX },
	EXCLUDE_PARAM,
	LIMIT_PARAM(1000),
	SEARCH_TIMEOUT_PARAM,
	{ 0 },
};

static const struct param line_members[] = {
	{ "path", PARAM_TEXT, "Absolute.", .required = true },
	{ "line", PARAM_INTEGER, "Its number, from 1.", .required = true },
	{ "text", PARAM_TEXT, "The line, without its newline.", .required = true },
	{ "cut", PARAM_BOOLEAN, .doc = "`text` is only the 1000 bytes around the match." },
	{ 0 },
};

static const struct param grep_results[] = {
	{ "matches", PARAM_LIST, "One for each line that matches.", .required = true,
	  .inner = PARAM_OF(.type = PARAM_OBJECT, .inner = line_members) },
	TRUNCATED_RESULT,
	SKIPPED_RESULT,
	{ 0 },
};

static int allow_time(struct call *call, struct fault *fault)
{
	(void)fault;
	call->work_ms = JOB_TIMEOUT_S * UINT64_C(1000);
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
		.run = contents_read,
	},
	{
		.name = "file.write",
		.doc = "Write a whole file or nothing, as `agent`. Missing parents are made.",
		FILE_METHOD,
		.params = write_params,
		.results = write_results,
		.run = contents_write,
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
	{
		.name = "file.symlink",
		.doc = "Make a symbolic link and its parents, in place of anything but a "
		       "directory.",
		FILE_METHOD,
		.params = symlink_params,
	},
	{
		.name = "file.baseline",
		.doc = "Keep a copy of the directory `/mnt/NAME`, as [the "
		       "original](shares.md#copies) "
		       "that its changes count from.",
		FILE_METHOD,
		.params = baseline_params,
	},
	{
		.name = "file.edit",
		.doc = "Replace exact text in a file, all or nothing.",
		FILE_METHOD,
		.params = edit_params,
		.results = edit_results,
	},
	{
		.name = "file.remove",
		.doc = "Remove a file, a link or a directory.",
		FILE_METHOD,
		.params = remove_params,
	},
	{
		.name = "file.move",
		.doc = "Rename a file, a link or a directory. Missing parents are made.",
		FILE_METHOD,
		.params = move_params,
	},
	{
		.name = "file.changes",
		.doc = "List what was added, modified or deleted since the session began.",
		FILE_METHOD,
		.params = changes_params,
		.results = changes_results,
	},
	{
		.name = "file.glob",
		.doc = "Find files and directories by name.",
		FILE_METHOD,
		.params = glob_params,
		.results = glob_results,
	},
	{
		.name = "file.grep",
		.doc = "Find the lines that match a pattern, in a file or a tree.",
		FILE_METHOD,
		.params = grep_params,
		.results = grep_results,
	},
	{ 0 },
};
