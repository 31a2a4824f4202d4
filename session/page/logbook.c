#include "session/page/logbook.h"

#include "common/field.h"
#include "common/journal.h"
#include "common/loop.h"
#include "common/own.h"
#include "common/text.h"
#include "session/page/browser.h"
#include "session/page/errand.h"
#include "session/page/excerpt.h"
#include "session/page/network.h"
#include "session/page/serial.h"
#include "session/page/tap.h"

struct log {
	struct journal journal;
	size_t added;
};

struct logbook {
	struct log console;
	struct log network;
	json_t *requests; /* For network.h. */
};

/* A page, which owns its tab's logbook, or a frame of it that has a process of its own. */
struct source {
	LIST_ENTRY(source) link;
	char *session;
	struct logbook *book;
	struct tap *tap;
};

static LIST_HEAD(, source) sources;

/* One count for all, so that an `after` from another tab hides nothing new. */
static struct serial numbers = { .name = "log" };

static struct source *find(const char *session)
{
	struct source *source;

	LIST_FOREACH(source, &sources, link)
		if (text_equal(source->session, session))
			break;
	return source;
}

static void halve_texts(json_t *entry)
{
	const char *name;
	json_t *value;

	json_object_foreach(entry, name, value)
		if (json_string_length(value) > EXCERPT_WORD_MAX)
			json_object_set_new(entry, name,
					    excerpt_of(entry, name, json_string_length(value) / 2));
}

/* Takes fields, which may be NULL. In JSON a control character takes six bytes. */
static void add(struct log *log, json_t *fields)
{
	if (!fields)
		return;

	AUTO_JSON json_t *entry =
		json_pack("{sI sf}", "seq", serial_next(&numbers), "time", loop_wall_time());
	json_object_update_new(entry, fields);
	while (journal_add(&log->journal, entry) == -EMSGSIZE)
		halve_texts(entry);
	log->added++;
}

static void on_message(json_t *fields, void *log)
{
	add(log, fields);
}

static void follow(struct logbook *book, const char *session, const char *target_id)
{
	struct source *source = must_alloc(sizeof(*source));

	source->session = must_strdup(session);
	source->book = book;
	source->tap = tap_new(target_id, on_message, &book->console);
	LIST_INSERT_HEAD(&sources, source, link);

	/* With no buffers, Chromium keeps no bodies for us. */
	tabs_tell(session, "Network.enable",
		  json_pack("{si si si}", "maxTotalBufferSize", 0, "maxResourceBufferSize", 0,
			    "maxPostDataSize", 1));
}

static void source_free(struct source *source)
{
	LIST_REMOVE(source, link);
	tap_free(source->tap);
	free(source->session);
	free(source);
}

static void on_event(const char *session, const char *method, const json_t *params, void *context)
{
	const char *child = field_text(params, "sessionId");
	const char *child_id = field_text(json_object_get(params, "targetInfo"), "targetId");
	struct source *source;

	(void)context;
	LIST_FOREACH(source, &sources, link)
		if (tap_on_event(source->tap, session, method, params))
			return;

	source = find(session);
	if (!source)
		return;
	if (child && child_id && text_equal(method, "Target.attachedToTarget"))
		follow(source->book, child, child_id);
	else if (text_equal(method, "Target.detachedFromTarget") && find(child))
		source_free(find(child));
	else
		add(&source->book->network, network_digest(source->book->requests, method, params));
}

static void on_attach(struct tab *tab)
{
	struct logbook *book = must_alloc(sizeof(*book));

	book->requests = json_object();
	follow(book, tab->session, tab->page_id);
}

static void on_detach(struct tab *tab)
{
	AUTO_FREE struct logbook *book = find(tab->session)->book;

	for (struct source *source = LIST_FIRST(&sources), *next; source; source = next) {
		next = LIST_NEXT(source, link);
		if (source->book == book)
			source_free(source);
	}
	json_decref(book->requests);
	journal_finish(&book->console.journal);
	journal_finish(&book->network.journal);
}

/* The caller owns it. */
static json_t *read_log(const struct errand *errand, const struct log *log)
{
	json_int_t after = field_integer(errand->call->params, "after");
	bool has_lost = log->added > json_array_size(log->journal.events);
	json_int_t oldest = field_integer(journal_next(&log->journal, 0), "seq");
	json_t *entries = json_array();

	for (json_t *entry = journal_next(&log->journal, after); entry;
	     entry = journal_next(&log->journal, field_integer(entry, "seq")))
		json_array_append(entries, entry);
	return json_pack("{so sb}", "entries", entries, "truncated",
			 has_lost && after + 1 < oldest);
}

static void console_run(struct errand *errand)
{
	errand_reply(errand, read_log(errand, &find(errand->tab->session)->book->console));
}

static void network_run(struct errand *errand)
{
	const struct logbook *book = find(errand->tab->session)->book;
	json_t *result = read_log(errand, &book->network);

	json_object_set_new(result, "pending", network_list_pending(book->requests));
	errand_reply(errand, result);
}

void logbook_read_console(struct peer_call *call, void *context)
{
	static const struct errand_kind kind = { .run = console_run, .works_on_dead_page = true };

	(void)context;
	errand_start(&kind, call);
}

void logbook_read_network(struct peer_call *call, void *context)
{
	static const struct errand_kind kind = { .run = network_run, .works_on_dead_page = true };

	(void)context;
	errand_start(&kind, call);
}

void logbook_start(void)
{
	static struct tabs_observer observer = { .on_attach = on_attach, .on_detach = on_detach };
	static struct browser_client client = { .on_event = on_event };

	tabs_observe(&observer);
	browser_add_client(&client);
}
