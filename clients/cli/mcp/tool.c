#include "clients/cli/mcp/tool.h"

#include <string.h>

#include "common/field.h"
#include "common/own.h"
#include "common/text.h"

static const struct mcp_tool *const tools[] = {
	&mcp_tool_computer, &mcp_tool_browser, &mcp_tool_shell,
	&mcp_tool_files,    &mcp_tool_ask,     &mcp_tool_wait,
};

/* Some models' APIs take neither oneOf nor a list of types, so MCP_VALUE is declared as text. */
static const struct {
	const char *schema;
	const char *noun;
} types[] = {
	[MCP_TEXT] = { "{\"type\":\"string\"}", "a string" },
	[MCP_INTEGER] = { "{\"type\":\"integer\"}", "an integer" },
	[MCP_BOOLEAN] = { "{\"type\":\"boolean\"}", "true or false" },
	[MCP_TEXTS] = { "{\"type\":\"array\",\"items\":{\"type\":\"string\"}}",
			"an array of strings" },
	[MCP_INTEGERS] = { "{\"type\":\"array\",\"items\":{\"type\":\"integer\"}}",
			   "an array of integers" },
	[MCP_POINTS] = { "{\"type\":\"array\",\"items\":"
			 "{\"type\":\"array\",\"items\":{\"type\":\"integer\"}}}",
			 "an array of [x, y] pairs" },
	[MCP_VALUE] = { "{\"type\":\"string\"}", "a string" },
};

const struct mcp_tool *mcp_tool_find(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(tools); i++)
		if (text_equal(tools[i]->name, name))
			return tools[i];
	return NULL;
}

/* An array of the words, which the caller owns. */
static json_t *split(const char *words)
{
	json_t *array = json_array();

	for (size_t length; *words; words += length + (words[length] == ' ')) {
		length = strcspn(words, " ");
		json_array_append_new(array, json_stringn(words, length));
	}
	return array;
}

static bool has_word(const char *words, const char *word)
{
	AUTO_JSON json_t *array = split(words);

	for (size_t i = 0; i < json_array_size(array); i++)
		if (text_equal(json_string_value(json_array_get(array, i)), word))
			return true;
	return false;
}

/* Such as "click(x, y, button?)". The caller frees it. */
static char *format_signature(const struct mcp_tool *tool, const struct mcp_action *action)
{
	AUTO_JSON json_t *names = split(action->required);
	AUTO_JSON json_t *optional = split(action->optional);
	AUTO_BUFFER struct buffer text = { 0 };
	size_t required_count = json_array_size(names);

	json_array_extend(names, optional);
	for (size_t i = 0; i < json_array_size(names); i++)
		buffer_printf(&text, "%s%s%s", i > 0 ? ", " : "",
			      json_string_value(json_array_get(names, i)),
			      i < required_count ? "" : "?");
	return must_format("%s(%.*s)", action->name ?: tool->name, (int)text.size,
			   (const char *)text.data ?: "");
}

static json_t *list_actions(const struct mcp_tool *tool)
{
	json_t *names = json_array();

	for (const struct mcp_action *action = tool->actions; action->required; action++)
		json_array_append_new(names, json_string(action->name));
	return names;
}

static json_t *describe(const struct mcp_tool *tool)
{
	AUTO_BUFFER struct buffer text = { 0 };

	buffer_append_text(&text, tool->help);
	if (tool->actions->name)
		buffer_append_text(&text, "\nActions, where ? marks an optional argument:");
	for (const struct mcp_action *action = tool->actions; action->name; action++) {
		AUTO_FREE char *signature = format_signature(tool, action);

		buffer_printf(&text, "\n- %s: %s", signature, action->help);
	}
	return text_to_json(text.data, text.size);
}

static json_t *make_schema(const struct mcp_tool *tool)
{
	json_t *properties = json_object();

	if (tool->actions->name)
		json_object_set_new(
			properties, "action",
			json_pack("{ss so}", "type", "string", "enum", list_actions(tool)));
	for (const struct mcp_param *param = tool->params; param->name; param++) {
		json_t *schema = json_loads(types[param->type].schema, 0, NULL);

		json_object_set_new(schema, "description", json_string(param->help));
		if (param->choices)
			json_object_set_new(schema, "enum", split(param->choices));
		json_object_set_new(properties, param->name, schema);
	}
	return json_pack("{ss so so sb}", "type", "object", "properties", properties, "required",
			 split(tool->actions->name ? "action" : tool->actions->required),
			 "additionalProperties", false);
}

json_t *mcp_tool_list(bool has_screen)
{
	json_t *list = json_array();

	for (size_t i = 0; i < ARRAY_SIZE(tools); i++)
		if (has_screen || !tools[i]->needs_screen)
			json_array_append_new(list,
					      json_pack("{ss so so}", "name", tools[i]->name,
							"description", describe(tools[i]),
							"inputSchema", make_schema(tools[i])));
	return list;
}

static bool is_integer(const json_t *value)
{
	return json_is_integer(value);
}

static bool is_text(const json_t *value)
{
	return json_is_string(value);
}

static bool is_array_of(const json_t *value, bool (*is_item)(const json_t *item))
{
	for (size_t i = 0; i < json_array_size(value); i++)
		if (!is_item(json_array_get(value, i)))
			return false;
	return json_is_array(value);
}

static bool is_point(const json_t *value)
{
	return json_array_size(value) == 2 && is_array_of(value, is_integer);
}

static bool has_type(const json_t *value, enum mcp_type type)
{
	switch (type) {
	case MCP_TEXT:
		return is_text(value);
	case MCP_INTEGER:
		return is_integer(value);
	case MCP_BOOLEAN:
		return json_is_boolean(value);
	case MCP_TEXTS:
		return is_array_of(value, is_text);
	case MCP_INTEGERS:
		return is_array_of(value, is_integer);
	case MCP_POINTS:
		return is_array_of(value, is_point);
	default:
		return !json_is_object(value);
	}
}

/* For JSON Schema 3.0 is an integer, and some clients send no other kind of number. */
static json_t *copy_with_integers(json_t *value)
{
	const double exact_max = 1e15;
	double number = json_real_value(value);

	if (json_is_real(value) && number > -exact_max && number < exact_max &&
	    number == (double)(json_int_t)number)
		return json_integer((json_int_t)number);
	if (!json_is_array(value))
		return json_incref(value);

	json_t *copy = json_array();
	for (size_t i = 0; i < json_array_size(value); i++)
		json_array_append_new(copy, copy_with_integers(json_array_get(value, i)));
	return copy;
}

static int find_action(const struct mcp_tool *tool, const char *name, const struct mcp_action **ret,
		       struct fault *fault)
{
	for (const struct mcp_action *action = tool->actions; action->required; action++) {
		if (!action->name || text_equal(action->name, name)) {
			*ret = action;
			return 0;
		}
	}

	AUTO_JSON json_t *names = list_actions(tool);
	AUTO_FREE char *list = json_dumps(names, 0);
	return fault_set(fault, FAULT_INVALID_PARAMS, "`action` of %s has to be one of %s.",
			 tool->name, list);
}

static int check_params(const struct mcp_tool *tool, const struct mcp_action *action,
			json_t *params, struct fault *fault)
{
	AUTO_FREE char *signature = format_signature(tool, action);
	const char *name;
	const json_t *value;

	json_object_foreach(params, name, value)
		if (!has_word(action->required, name) && !has_word(action->optional, name))
			return fault_set(fault, FAULT_INVALID_PARAMS, "%s takes no `%.64s`.",
					 signature, name);
	for (const struct mcp_param *param = tool->params; param->name; param++) {
		value = json_object_get(params, param->name);
		if (!value && has_word(action->required, param->name))
			return fault_set(fault, FAULT_INVALID_PARAMS, "%s needs `%s`.", signature,
					 param->name);
		if (value && !has_type(value, param->type))
			return fault_set(fault, FAULT_INVALID_PARAMS, "`%s` of %s has to be %s.",
					 param->name, signature, types[param->type].noun);
	}
	return 0;
}

int mcp_tool_check(const struct mcp_tool *tool, json_t *arguments,
		   const struct mcp_action **ret_action, json_t **ret_params, struct fault *fault)
{
	AUTO_JSON json_t *params = json_object();
	const struct mcp_action *action;
	const char *name;
	json_t *value;

	int r = find_action(tool, field_text(arguments, "action"), &action, fault);
	if (r < 0)
		return r;

	json_object_foreach(arguments, name, value)
		if (!json_is_null(value) && !(action->name && text_equal(name, "action")))
			json_object_set_new(params, name, copy_with_integers(value));
	r = check_params(tool, action, params, fault);
	if (r < 0)
		return r;

	*ret_action = action;
	*ret_params = take_ptr(&params);
	return 0;
}
