#include "manager/param.h"

#include <stdio.h>
#include <string.h>

#include "common/own.h"
#include "common/text.h"

/* Where a value is, for messages: "labels.team", "argv[2]". */
#define PATH_SIZE 160

/* Beyond this a double no longer holds every integer. */
#define EXACT_INTEGER_MAX 9007199254740992.0

static const struct {
	const char *phrase;
	const char *schema_type;
	const char *unit; /* What min and max count. */
} types[] = {
	[PARAM_BOOLEAN] = { "true or false", "boolean", NULL },
	[PARAM_INTEGER] = { "a whole number", "integer", NULL },
	[PARAM_NUMBER] = { "a number", "number", NULL },
	[PARAM_TEXT] = { "a string", "string", "bytes" },
	[PARAM_BYTES] = { "a string in base64", "string", NULL },
	[PARAM_LIST] = { "an array", "array", "entries" },
	[PARAM_MAP] = { "an object", "object", "entries" },
	[PARAM_OBJECT] = { "an object", "object", NULL },
	[PARAM_ANY] = { "anything", NULL, NULL },
};

static int check_value(const struct param *param, json_t *value, const char *path, json_t **ret,
		       struct fault *fault);

const struct param *param_find(const struct param *members, const char *name)
{
	for (const struct param *member = members; member && member->name; member++)
		if (text_equal(member->name, name))
			return member;
	return NULL;
}

static const char *describe_value(const json_t *value)
{
	static const char *const phrases[] = {
		[JSON_OBJECT] = "an object", [JSON_ARRAY] = "an array",	 [JSON_STRING] = "a string",
		[JSON_INTEGER] = "a number", [JSON_REAL] = "a fraction", [JSON_TRUE] = "true",
		[JSON_FALSE] = "false",	     [JSON_NULL] = "null",
	};

	return phrases[json_typeof(value)];
}

static bool is_whole(const json_t *value)
{
	double number = json_real_value(value);

	if (!json_is_real(value))
		return json_is_integer(value);
	return number < -EXACT_INTEGER_MAX || number > EXACT_INTEGER_MAX ||
	       number == (double)(json_int_t)number;
}

static bool has_type(enum param_type type, const json_t *value)
{
	switch (type) {
	case PARAM_BOOLEAN:
		return json_is_boolean(value);
	case PARAM_INTEGER:
		return is_whole(value);
	case PARAM_NUMBER:
		return json_is_number(value);
	case PARAM_LIST:
		return json_is_array(value);
	case PARAM_MAP:
	case PARAM_OBJECT:
		return json_is_object(value);
	case PARAM_TEXT:
		return json_is_string(value);
	default:
		return type == PARAM_ANY;
	}
}

static int check_range(const struct param *param, const json_t *value, const char *path,
		       struct fault *fault)
{
	bool bounded = param->min != 0 || param->max != 0;
	double min = bounded ? param->min : -EXACT_INTEGER_MAX;
	double max = bounded ? param->max : EXACT_INTEGER_MAX;
	double number = json_number_value(value);

	if (json_is_number(value) && (number < min || number > max))
		return fault_set(fault, FAULT_INVALID_PARAMS,
				 "\"%s\" must be from %.16g to %.16g, not %.16g.", path, min, max,
				 number);

	const char *unit = types[param->type].unit;
	size_t size = json_string_length(value) + json_array_size(value) + json_object_size(value);
	if (unit && (double)size > max)
		return fault_set(fault, FAULT_TOO_LARGE,
				 "\"%s\" has %zu %s, and the limit is %.16g.", path, size, unit,
				 max);
	if (unit && size == 0 && min > 0)
		return fault_set(fault, FAULT_INVALID_PARAMS, "\"%s\" must not be empty.", path);
	if (unit && (double)size < min)
		return fault_set(fault, FAULT_INVALID_PARAMS, "\"%s\" needs %.16g %s, and has %zu.",
				 path, min, unit, size);
	return 0;
}

static void append_listed(struct buffer *list, const char *name)
{
	buffer_printf(list, "%s%s", list->size > 0 ? ", " : "", name);
}

static const char *list_text(struct buffer *list)
{
	return list->size > 0 && buffer_terminate(list) == 0 ? (const char *)list->data : "none";
}

static int check_text(const struct param *param, const json_t *value, const char *path,
		      struct fault *fault)
{
	AUTO_BUFFER struct buffer known = { 0 };
	const char *text = json_string_value(value);

	if (!param->may_hold_nul && strlen(text) != json_string_length(value))
		return fault_set(fault, FAULT_INVALID_PARAMS, "\"%s\" must not contain NUL.", path);
	if (!param->choices)
		return 0;

	for (const char *const *choice = param->choices; *choice; choice++) {
		if (text_equal(*choice, text))
			return 0;
		append_listed(&known, *choice);
	}
	return fault_set(fault, FAULT_INVALID_PARAMS, "\"%s\" must be one of %s, not \"%.60s\".",
			 path, list_text(&known), text);
}

static int check_list(const struct param *param, json_t *list, const char *path, json_t *out,
		      struct fault *fault)
{
	char inner_path[PATH_SIZE];
	json_t *entry, *checked;
	size_t i;

	json_array_foreach(list, i, entry) {
		snprintf(inner_path, sizeof(inner_path), "%.130s[%zu]", path, i);
		if (check_value(param->inner, entry, inner_path, &checked, fault) < 0)
			return -EINVAL;
		json_array_append_new(out, checked);
	}
	return 0;
}

static void join_path(char ret[PATH_SIZE], const char *path, const char *name)
{
	snprintf(ret, PATH_SIZE, "%.90s%s%.60s", path, *path ? "." : "", name);
}

static int check_member(const struct param *param, const char *name, json_t *value,
			const char *path, json_t *out, struct fault *fault)
{
	char inner_path[PATH_SIZE];
	json_t *checked = NULL;

	join_path(inner_path, path, name);
	if (check_value(param, value, inner_path, &checked, fault) < 0)
		return -EINVAL;
	json_object_set_new(out, name, checked);
	return 0;
}

static int check_map(const struct param *param, json_t *map, const char *path, json_t *out,
		     struct fault *fault)
{
	const char *name;
	json_t *value;

	json_object_foreach(map, name, value)
		if (check_member(param->inner, name, value, path, out, fault) < 0)
			return -EINVAL;
	return 0;
}

static int refuse_unknown(const struct param *members, const char *path, const char *name,
			  struct fault *fault)
{
	AUTO_BUFFER struct buffer known = { 0 };
	char inner_path[PATH_SIZE];

	for (const struct param *member = members; member && member->name; member++)
		append_listed(&known, member->name);
	join_path(inner_path, path, name);
	return fault_set(fault, FAULT_INVALID_PARAMS, "There is no parameter \"%s\" (known: %s).",
			 inner_path, list_text(&known));
}

static int check_object(const struct param *members, json_t *object, const char *path, json_t *out,
			struct fault *fault)
{
	char inner_path[PATH_SIZE];
	const char *name;
	json_t *value;

	json_object_foreach(object, name, value)
		if (!param_find(members, name))
			return refuse_unknown(members, path, name, fault);

	for (const struct param *member = members; member && member->name; member++) {
		AUTO_JSON json_t *fallback = NULL;

		value = json_object_get(object, member->name);
		if ((json_is_null(value) && !member->may_be_null) ||
		    (json_is_true(value) && member->may_be_false))
			value = NULL;
		if (!value && member->fallback)
			value = fallback = json_loads(member->fallback, JSON_DECODE_ANY, NULL);
		if (value && check_member(member, member->name, value, path, out, fault) < 0)
			return -EINVAL;
		if (!value && member->required && member->type != PARAM_BYTES) {
			join_path(inner_path, path, member->name);
			return fault_set(fault, FAULT_INVALID_PARAMS, "\"%s\" is required: %s",
					 inner_path, member->doc);
		}
	}
	return 0;
}

static int check_value(const struct param *param, json_t *value, const char *path, json_t **ret,
		       struct fault *fault)
{
	AUTO_JSON json_t *out = NULL;
	int r = 0;

	if ((json_is_null(value) && param->may_be_null) ||
	    (json_is_false(value) && param->may_be_false)) {
		*ret = json_incref(value);
		return 0;
	}
	if (!has_type(param->type, value))
		return fault_set(fault, FAULT_INVALID_PARAMS, "\"%s\" must be %s, not %s.", path,
				 types[param->type].phrase, describe_value(value));
	if (check_range(param, value, path, fault) < 0)
		return -EINVAL;

	if (param->type == PARAM_INTEGER)
		out = json_integer((json_int_t)json_number_value(value));
	else if (param->type == PARAM_TEXT)
		r = check_text(param, value, path, fault);
	else if (param->type == PARAM_LIST)
		r = check_list(param, value, path, out = json_array(), fault);
	else if (param->type == PARAM_MAP)
		r = check_map(param, value, path, out = json_object(), fault);
	else if (param->type == PARAM_OBJECT)
		r = check_object(param->inner, value, path, out = json_object(), fault);

	if (r == 0)
		*ret = out ? take_ptr(&out) : json_incref(value);
	return r;
}

int param_check(const struct param *members, json_t *object, json_t **ret, struct fault *fault)
{
	const struct param whole = { .type = PARAM_OBJECT, .inner = members };

	return check_value(&whole, object, "", ret, fault);
}

static json_t *bound_to_json(double bound)
{
	json_int_t whole = (json_int_t)bound;

	return (double)whole == bound ? json_integer(whole) : json_real(bound);
}

static void add_bounds(json_t *schema, const struct param *param)
{
	static const char *const keywords[PARAM_ANY + 1][2] = {
		[PARAM_INTEGER] = { "minimum", "maximum" },
		[PARAM_NUMBER] = { "minimum", "maximum" },
		[PARAM_TEXT] = { "minLength", "maxLength" },
		[PARAM_LIST] = { "minItems", "maxItems" },
		[PARAM_MAP] = { "minProperties", "maxProperties" },
	};

	if (param->min == 0 && param->max == 0)
		return;
	json_object_set_new(schema, keywords[param->type][0], bound_to_json(param->min));
	json_object_set_new(schema, keywords[param->type][1], bound_to_json(param->max));
}

static void add_members(json_t *schema, const struct param *members)
{
	json_t *properties = json_object();
	json_t *required = json_array();

	for (const struct param *member = members; member && member->name; member++) {
		json_object_set_new(properties, member->name, param_schema(member));
		if (member->required)
			json_array_append_new(required, json_string(member->name));
	}
	json_object_set_new(schema, "properties", properties);
	json_object_set_new(schema, "required", required);
}

static json_t *texts_to_json(const char *const *texts)
{
	json_t *list = json_array();

	for (; *texts; texts++)
		json_array_append_new(list, json_string(*texts));
	return list;
}

json_t *param_schema(const struct param *param)
{
	const char *type = types[param->type].schema_type;
	json_t *schema = json_pack("{ss* ss*}", "type", type, "description", param->doc);

	if (param->may_be_null || param->may_be_false)
		json_object_set_new(
			schema, "type",
			json_pack("[ss]", type, param->may_be_null ? "null" : "boolean"));
	if (param->fallback)
		json_object_set_new(schema, "default",
				    json_loads(param->fallback, JSON_DECODE_ANY, NULL));
	add_bounds(schema, param);

	if (param->choices)
		json_object_set_new(schema, "enum", texts_to_json(param->choices));
	if (param->kinds)
		json_object_set_new(schema, "type", texts_to_json(param->kinds));

	if (param->type == PARAM_BYTES)
		json_object_set_new(schema, "contentEncoding", json_string("base64"));
	else if (param->type == PARAM_MAP)
		json_object_set_new(schema, "additionalProperties", param_schema(param->inner));
	else if (param->type == PARAM_OBJECT)
		add_members(schema, param->inner);
	else if (param->inner)
		json_object_set_new(schema, "items", param_schema(param->inner));
	return schema;
}
