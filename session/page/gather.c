#include "session/page/gather.h"

#include "common/field.h"
#include "common/own.h"

static void on_answer(struct errand *errand, const json_t *value, const struct fault *fault);

/* Takes request, and returns it for the caller to own too. */
static json_t *note_request(struct errand *errand, json_t *request)
{
	struct gathering *gathering = errand->state;

	if (gathering->kind->amend)
		gathering->kind->amend(errand, request);
	json_decref(gathering->request);
	gathering->request = request;
	return json_incref(request);
}

static void proceed(struct errand *errand, const json_t *result, const char *error)
{
	struct gathering *gathering = errand->state;
	const struct gather_kind *kind = gathering->kind;
	bool wants_more = true;

	(void)result;
	(void)error;
	while (wants_more && gathering->depth > 0) {
		struct gather_level *level = &gathering->levels[gathering->depth - 1];
		const json_t *part = json_array_get(level->parts, level->next++);
		const char *frame_id = field_text(part, "frame");
		json_t *request = json_object_get(part, "request");

		if (!part) {
			json_decref(level->parts);
			gathering->depth--;
		} else if (!frame_id || !json_is_object(request)) {
			wants_more = kind->take(errand, documents_find(level->document_id), part);
		} else if (gathering->depth == GATHER_DEPTH_MAX) {
			wants_more = kind->miss(errand, request);
		} else {
			world_run_in_frame(errand, level->document_id, frame_id, kind->job,
					   note_request(errand, json_incref(request)), on_answer);
			return;
		}
	}
	kind->end(errand);
}

static void on_answer(struct errand *errand, const json_t *value, const struct fault *fault)
{
	struct gathering *gathering = errand->state;

	if (!fault) {
		gathering->levels[gathering->depth++] = (struct gather_level){
			.document_id = gathering->call.document_id,
			.parts = json_incref(json_object_get(value, "parts")),
		};
		proceed(errand, NULL, NULL);
	} else if (gathering->depth == 0) {
		errand_fail_with(errand, fault);
	} else if (gathering->kind->miss(errand, gathering->request)) {
		/* Frames whose parent has gone fail at once, and would pile up on the stack. */
		errand_pause(errand, 0, proceed);
	} else {
		gathering->kind->end(errand);
	}
}

void gather_start(struct errand *errand, const struct gather_kind *kind, json_int_t document_id,
		  json_t *request)
{
	struct gathering *gathering = errand->state;

	gathering->kind = kind;
	note_request(errand, request);
	if (document_id)
		world_run(errand, document_id, kind->job, request, on_answer);
	else
		world_run_in_frame(errand, 0, NULL, kind->job, request, on_answer);
}

void gather_finish(struct errand *errand)
{
	struct gathering *gathering = errand->state;

	world_finish(errand);
	json_decref(take_ptr(&gathering->request));
	while (gathering->depth > 0)
		json_decref(gathering->levels[--gathering->depth].parts);
}
