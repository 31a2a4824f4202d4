#include "manager/method.h"

#define DOWNLOAD_FIELDS                                                                            \
	{ "guid", PARAM_TEXT, "As in CDP's events.", .required = true, .max = 64 },                \
		{ "url", PARAM_TEXT, "Its first 1,024 bytes.", .required = true,                   \
		  .max = DOWNLOAD_URL_MAX + 2 },                                                   \
		{ "name", PARAM_TEXT, "The name that was suggested, made safe.", .required = true, \
		  .max = 255 },                                                                    \
		{ "state", PARAM_TEXT, "It ends as `completed` or `failed`.", .required = true,    \
		  .choices = PARAM_CHOICES("in_progress", "completed", "failed") },                \
		{ "size", PARAM_INTEGER, "The bytes received so far.", .required = true },         \
		{ "path", PARAM_TEXT, "Where the file is, once `completed`.", .max = 1024 },       \
	{                                                                                          \
		"error", PARAM_TEXT, "Why it `failed`.", .max = 256                                \
	}

const struct param method_download_event[] = { DOWNLOAD_FIELDS, { 0 } };

static const struct param entry[] = {
	{ "seq", PARAM_INTEGER, "An entry gets a new one when its `state` changes.",
	  .required = true },
	DOWNLOAD_FIELDS,
	{ 0 },
};

static const struct param list_params[] = {
	{ "after", PARAM_INTEGER, "Only the entries past this `seq`.", .fallback = "0", .min = 0,
	  .max = 9007199254740991.0 },
	{ "tab", PARAM_ANY, .doc = "Ignored: the list is that of the whole browser." },
	{ 0 },
};

static const struct param list_results[] = {
	{ "entries", PARAM_LIST, "One for each download, by `seq`.", .required = true,
	  .max = DOWNLOADS_LISTED_MAX, .inner = PARAM_OF(.type = PARAM_OBJECT, .inner = entry) },
	{ "truncated", PARAM_BOOLEAN, "There are more: ask again with `after`.", .required = true },
	{ 0 },
};

const struct method methods_download[] = {
	{
		.name = "browser.downloads",
		.doc = "List the browser's [downloads](downloads.md).",
		.ticket_roles = ROLE_AGENT,
		.scope = SCOPE_SCREEN,
		.is_action = true,
		.params = list_params,
		.results = list_results,
		.worker = WORKER_PAGE,
	},
	{ 0 },
};
