#include "session/page/finding.h"

#include "common/field.h"
#include "common/own.h"
#include "session/page/gather.h"

#define MATCHES_MAX 20

struct finding {
	struct gathering gathering;

	/* The best first, and one more than is shown: each as the script gave it, with `document`.
	 */
	json_t *best;
	bool has_missed_frame;
};

static bool take_match(struct errand *errand, struct document *document, const json_t *part)
{
	struct finding *finding = errand->state;
	size_t place = json_array_size(finding->best);
	double score = field_number(part, "score");

	if (!document || !json_is_object(part))
		return true;
	while (place > 0 && field_number(json_array_get(finding->best, place - 1), "score") < score)
		place--;

	json_t *match = json_deep_copy(part);
	json_object_set_new(match, "document", json_integer(document->id));
	json_array_insert_new(finding->best, place, match);
	json_array_remove(finding->best, MATCHES_MAX + 1);
	return true;
}

static bool miss_frame(struct errand *errand, const json_t *request)
{
	struct finding *finding = errand->state;

	(void)request;
	finding->has_missed_frame = true;
	return true;
}

/* NULL if its document has gone meanwhile. */
static json_t *describe(const json_t *match)
{
	struct document *document = documents_find(field_integer(match, "document"));
	json_int_t number = document ? documents_ref(document, field_integer(match, "handle")) : -1;

	if (number < 0)
		return NULL;
	return json_pack("{so sO sO sO sb}", "ref", json_sprintf("ref_%lld", number), "role",
			 json_object_get(match, "role"), "name", json_object_get(match, "name"),
			 "rect", json_object_get(match, "rect"), "visible",
			 field_is_true(match, "visible"));
}

static void reply(struct errand *errand)
{
	const struct finding *finding = errand->state;
	size_t count = json_array_size(finding->best);
	json_t *matches = json_array();

	for (size_t i = 0; i < count && i < MATCHES_MAX; i++)
		json_array_append_new(matches, describe(json_array_get(finding->best, i)));
	errand_reply(errand, json_pack("{so sb}", "matches", matches, "truncated",
				       count > MATCHES_MAX || finding->has_missed_frame));
}

static void run(struct errand *errand)
{
	static const struct gather_kind kind = { "find", NULL, take_match, miss_frame, reply };
	struct finding *finding = errand->state;

	finding->best = json_array();
	gather_start(errand, &kind, 0,
		     json_pack("{ss si}", "query", field_text(errand->call->params, "query") ?: "",
			       "limit", MATCHES_MAX + 1));
}

static void finish(struct errand *errand)
{
	struct finding *finding = errand->state;

	gather_finish(errand);
	json_decref(take_ptr(&finding->best));
}

void finding_find(struct peer_call *call, void *context)
{
	static const struct errand_kind kind = {
		.run = run,
		.state_size = sizeof(struct finding),
		.finish = finish,
		.is_heavy = true,
	};

	(void)context;
	world_start(&kind, call);
}
