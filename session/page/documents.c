#include "session/page/documents.h"

#include <limits.h>
#include <string.h>

#include "common/own.h"
#include "common/text.h"
#include "session/page/serial.h"

static struct {
	LIST_HEAD(, document) list;
	json_int_t last_id;
	struct serial refs;
} documents = { .refs = { .name = "ref" } };

struct document *documents_add(const struct document *like)
{
	struct document *document = must_alloc(sizeof(*document));

	*document = (struct document){
		.id = ++documents.last_id,
		.parent_id = like->parent_id,
		.tab_name = must_strdup(like->tab_name),
		.frame_id = must_strdup(like->frame_id),
		.session = must_strdup(like->session),
		.context_id = like->context_id,
		.entry_id = must_strdup(like->entry_id),
	};
	LIST_INSERT_HEAD(&documents.list, document, link);
	return document;
}

struct document *documents_find(json_int_t id)
{
	struct document *document;

	LIST_FOREACH(document, &documents.list, link)
		if (document->id == id)
			break;
	return document;
}

struct document *documents_in_frame(const char *session, const char *frame_id)
{
	struct document *document;

	LIST_FOREACH(document, &documents.list, link)
		if (text_equal(document->frame_id, frame_id) &&
		    text_equal(document->session, session))
			break;
	return document;
}

static struct document *first_child(const struct document *parent)
{
	struct document *document;

	LIST_FOREACH(document, &documents.list, link)
		if (document->parent_id == parent->id)
			break;
	return document;
}

/* NOLINTNEXTLINE(misc-no-recursion): as deep as GATHER_DEPTH_MAX. */
void documents_forget(struct document *document)
{
	struct document *child;

	if (!document)
		return;
	LIST_REMOVE(document, link);
	while ((child = first_child(document)))
		documents_forget(child);
	free(document->tab_name);
	free(document->frame_id);
	free(document->session);
	free(document->entry_id);
	buffer_finish(&document->refs);
	free(document);
}

static struct document *first_in_session(const char *session)
{
	struct document *document;

	LIST_FOREACH(document, &documents.list, link)
		if (text_equal(document->session, session))
			break;
	return document;
}

void documents_forget_session(const char *session)
{
	struct document *document;

	while ((document = first_in_session(session)))
		documents_forget(document);
}

static json_int_t *refs_of(const struct document *document, size_t *ret_count)
{
	*ret_count = document->refs.size / sizeof(json_int_t);
	return (json_int_t *)(void *)document->refs.data;
}

json_int_t documents_ref(struct document *document, json_int_t handle)
{
	static const json_int_t none = 0;
	size_t count;

	if (handle < 0 || handle >= DOCUMENT_HANDLES_MAX)
		return -ERANGE;
	while (document->refs.size / sizeof(none) <= (size_t)handle)
		if (buffer_append(&document->refs, &none, sizeof(none)) < 0)
			return -ENOMEM;

	json_int_t *ref = refs_of(document, &count) + handle;
	if (*ref == 0)
		*ref = serial_next(&documents.refs);
	return *ref;
}

int documents_stale(const char *ref, struct fault *fault)
{
	return fault_set(fault, FAULT_STALE_REF,
			 "The element %s is no longer on the page; get a new ref from browser.read "
			 "or browser.find.",
			 ref);
}

int documents_resolve(const char *ref, struct element *ret, struct fault *fault)
{
	const char *digits = text_after(ref, "ref_");
	const struct document *document;
	long long number;

	if (!digits || !*digits || digits[strspn(digits, "0123456789")])
		return fault_set(
			fault, FAULT_INVALID_PARAMS,
			"\"%s\" is not a ref; give one such as ref_7, from browser.read or "
			"browser.find.",
			ref);
	if (text_parse_integer(digits, 1, LLONG_MAX, &number) < 0 ||
	    number > serial_last(&documents.refs))
		return fault_set(fault, FAULT_NOT_FOUND,
				 "There is no %s; get a ref from browser.read or browser.find.",
				 ref);

	LIST_FOREACH(document, &documents.list, link) {
		size_t count;
		const json_int_t *refs = refs_of(document, &count);

		for (size_t handle = 0; handle < count; handle++) {
			if (refs[handle] != number)
				continue;
			*ret = (struct element){ document->id, (json_int_t)handle };
			return 0;
		}
	}
	return documents_stale(ref, fault);
}
