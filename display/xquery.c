#include "display/xquery.h"

#include <string.h>
#include <sys/param.h>

#include "common/own.h"
#include "common/text.h"
#include "display/latin1.h"

xcb_atom_t xquery_atom(xcb_connection_t *x, const char *name)
{
	AUTO_FREE xcb_intern_atom_reply_t *reply = xcb_intern_atom_reply(
		x, xcb_intern_atom(x, false, (uint16_t)strlen(name), name), NULL);

	return reply ? reply->atom : XCB_NONE;
}

struct xproperty xproperty_parse(xcb_get_property_reply_t *reply, size_t size_max)
{
	struct xproperty property = { .reply = reply };

	if (!reply)
		return property;

	size_t claimed = (size_t)reply->value_len * (reply->format / 8);
	size_t size = MIN(MIN(claimed, (size_t)reply->length * 4), size_max);

	property.type = reply->type;
	property.is_cut = reply->bytes_after > 0 || size < claimed;
	if (reply->format == 8) {
		property.bytes = xcb_get_property_value(reply);
		property.size = size;
	} else if (reply->format == 32) {
		property.words = xcb_get_property_value(reply);
		property.count = size / 4;
	}
	return property;
}

struct xproperty xproperty_read(xcb_connection_t *x, xcb_window_t window, xcb_atom_t name,
				size_t size_max)
{
	xcb_get_property_cookie_t cookie = xcb_get_property(x, false, window, name, XCB_ATOM_ANY, 0,
							    (uint32_t)howmany(size_max, 4));

	return xproperty_parse(xcb_get_property_reply(x, cookie, NULL), size_max);
}

bool xproperty_has_word(const struct xproperty *property, uint32_t word)
{
	for (size_t i = 0; i < property->count; i++)
		if (property->words[i] == word)
			return true;
	return false;
}

json_t *xproperty_text(xcb_atom_t type, const uint8_t *bytes, size_t size)
{
	AUTO_BUFFER struct buffer text = { 0 };

	if (size == 0)
		return json_string("");
	if (type != XCB_ATOM_STRING)
		return text_to_json(bytes, size);

	if (latin1_decode(&text, bytes, size) < 0)
		return NULL;
	return text_to_json(text.data, text.size);
}

void xproperty_finish(struct xproperty *property)
{
	free(property->reply);
	*property = (struct xproperty){ 0 };
}

xcb_window_t xquery_parent(xcb_connection_t *x, xcb_window_t window)
{
	AUTO_FREE xcb_query_tree_reply_t *reply =
		xcb_query_tree_reply(x, xcb_query_tree(x, window), NULL);

	return reply ? reply->parent : XCB_NONE;
}

xcb_window_t xquery_child_at(xcb_connection_t *x, xcb_window_t root, xcb_window_t window, int left,
			     int top)
{
	AUTO_FREE xcb_translate_coordinates_reply_t *reply = xcb_translate_coordinates_reply(
		x, xcb_translate_coordinates(x, root, window, (int16_t)left, (int16_t)top), NULL);

	return reply ? reply->child : XCB_NONE;
}
