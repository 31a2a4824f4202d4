/* The shape of a method's parameters and of its result, declared as data. */
#pragma once

#include <jansson.h>
#include <stdbool.h>

#include "common/fault.h"

enum param_type {
	PARAM_BOOLEAN,
	PARAM_INTEGER,
	PARAM_NUMBER,
	PARAM_TEXT,
	PARAM_BYTES,  /* `data`, which travels beside the JSON, so that no check here sees it. */
	PARAM_LIST,   /* Of `inner`. */
	PARAM_MAP,    /* From any names to `inner`. */
	PARAM_OBJECT, /* With the members `inner`. */
	PARAM_ANY,
};

/* A list of members ends with { 0 }. */
/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): the order is the one to write. */
struct param {
	const char *name;
	enum param_type type;
	const char *doc;

	bool required;
	const char *fallback; /* The default, as JSON. */

	/* Of a number's value, a text's bytes or a list's entries. Both 0 means any. */
	double min;
	double max;

	const char *const *choices; /* For a text. Ends with NULL. */
	/* For PARAM_ANY, likewise: the JSON Schema types that the method itself checks for. */
	const char *const *kinds;
	bool may_hold_nul;
	bool may_be_null;  /* Otherwise null is the same as leaving it out. */
	bool may_be_false; /* For an object. Then true is the same as leaving it out. */
	const struct param *inner;
};

#define PARAM_CHOICES(...) ((const char *const[]){ __VA_ARGS__, NULL })
#define PARAM_OF(...) (&(const struct param){ __VA_ARGS__ })

/*
 * Checks an object against members, which may be NULL for none. *ret, which the caller owns, is a
 * copy with the defaults filled in, nulls left out, and 5.0 turned into 5 where an integer belongs.
 */
int param_check(const struct param *members, json_t *object, json_t **ret, struct fault *fault);

/* NULL if there is no such member. */
const struct param *param_find(const struct param *members, const char *name);

/* Returns a JSON Schema, which the caller owns. */
json_t *param_schema(const struct param *param);
