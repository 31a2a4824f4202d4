#include "session/page/world.h"

#include <sys/param.h>

#include "common/embed.h"
#include "common/field.h"
#include "common/loop.h"
#include "common/own.h"
#include "common/text.h"
#include "session/page/frames.h"

#define WORLD_NAME "deskbox-elements"
#define PATIENCE_SHARE 6

/* For a frame that goes from one document to the next while we ask. */
#define OPENINGS_MAX 8

/* Each survey finds the closed shadow roots that lie directly within those known so far. */
#define SURVEYS_MAX 16

/* scripts/programs.mk joins it from the files of world/. */
EMBED(world_script, "world.js");

static void open_frame(struct errand *errand);
static void run_job(struct errand *errand);

static struct world_call *call_of(const struct errand *errand)
{
	return errand->state;
}

static const char *ref_of(const struct errand *errand)
{
	return field_text(errand->call->params, "ref") ?: "in question";
}

/* Takes params. errand_ask would not do, since a frame's late answer must be dropped. */
static void ask(struct errand *errand, const char *session, const char *method, json_t *params,
		cdp_answer_fn *on_answer)
{
	call_of(errand)->question = cdp_call(
		tabs_cdp(), &(struct cdp_request){ session, method, params, on_answer, errand });
}

void world_finish(struct errand *errand)
{
	struct world_call *call = call_of(errand);

	if (tabs_cdp())
		cdp_cancel(tabs_cdp(), call->question);
	timer_free(call->patience);
	json_decref(call->request);
	json_decref(call->lesson);
	json_decref(call->roots);
	free(call->frame_id);
	free(call->session);
	*call = (struct world_call){ .document_id = call->document_id };
}

static void conclude(struct errand *errand, const json_t *value, const struct fault *fault)
{
	world_done_fn *on_done = call_of(errand)->on_done;

	world_finish(errand);
	on_done(errand, value, fault);
}

static void on_silence(void *errand)
{
	struct fault fault;

	fault_format(
		&fault, FAULT_TIMEOUT,
		"The frame that holds %s is busy or has crashed; try again, or reload the page.",
		ref_of(errand));
	conclude(errand, NULL, &fault);
}

static void on_gone(struct errand *errand)
{
	struct world_call *call = call_of(errand);
	struct fault fault;

	documents_forget(documents_find(call->document_id));
	if (call->frame_id && ++call->openings < OPENINGS_MAX) {
		open_frame(errand);
		return;
	}
	if (call->frame_id)
		fault_format(&fault, FAULT_TIMEOUT,
			     "The page keeps loading other pages; wait a moment, and try again.");
	else
		documents_stale(ref_of(errand), &fault);
	conclude(errand, NULL, &fault);
}

/* Each errand has its own, so that it lets go of no object that another is using. */
static json_t *object_group(const struct errand *errand)
{
	return json_sprintf(WORLD_NAME "-%p", (const void *)errand);
}

json_t *world_member_params(const struct errand *errand, const struct document *document,
			    const char *member, json_t *arguments)
{
	AUTO_FREE char *code = must_format("function (...all) { return this.%s(...all) }", member);

	return json_pack("{ss ss so* so}", "objectId", document->entry_id, "functionDeclaration",
			 code, "arguments", arguments, "objectGroup", object_group(errand));
}

void world_release(const struct errand *errand, const struct document *document)
{
	tabs_tell(document->session, "Runtime.releaseObjectGroup",
		  json_pack("{so}", "objectGroup", object_group(errand)));
}

static void teach(struct errand *errand);

static void on_root(const json_t *result, const char *error, void *errand)
{
	const char *id = field_text(json_object_get(result, "object"), "objectId");

	(void)error;
	if (id)
		json_array_append_new(call_of(errand)->lesson, json_pack("{ss}", "objectId", id));
	teach(errand);
}

/* Tells the script what the survey has found, once each closed root is an object of its world. */
static void teach(struct errand *errand)
{
	struct world_call *call = call_of(errand);
	const struct document *document = documents_find(call->document_id);
	size_t left = json_array_size(call->roots);

	if (!document) {
		on_gone(errand);
	} else if (left > 0) {
		ask(errand, document->session, "DOM.resolveNode",
		    json_pack("{sO sI so}", "backendNodeId", json_array_get(call->roots, left - 1),
			      "executionContextId", document->context_id, "objectGroup",
			      object_group(errand)),
		    on_root);
		json_array_remove(call->roots, left - 1);
	} else {
		tabs_tell(document->session, "Runtime.callFunctionOn",
			  world_member_params(errand, document, "learn", take_ptr(&call->lesson)));
		world_release(errand, document);
		json_decref(take_ptr(&call->roots));
		run_job(errand);
	}
}

static void on_suspects(const json_t *result, const char *error, void *errand)
{
	struct world_call *call = call_of(errand);
	const json_t *list = json_object_get(result, "result");
	const json_t *nodes =
		json_object_get(json_object_get(list, "deepSerializedValue"), "value");
	json_t *frame_ids = json_array();
	const json_t *entry;
	size_t index;

	(void)error;
	call->roots = json_array();
	json_array_foreach(nodes, index, entry) {
		const json_t *node = json_object_get(entry, "value");
		const json_t *root = json_object_get(json_object_get(node, "shadowRoot"), "value");

		json_array_append(frame_ids, json_object_get(node, "frameId") ?: json_null());
		if (text_equal(field_text(root, "mode"), "closed"))
			json_array_append(call->roots, json_object_get(root, "backendNodeId"));
	}
	call->lesson = json_pack("[{so} {ss*}]", "value", frame_ids, "objectId",
				 field_text(list, "objectId"));
	teach(errand);
}

static void survey(struct errand *errand, const struct document *document)
{
	json_t *params = world_member_params(errand, document, "suspects", NULL);

	call_of(errand)->surveys++;
	json_object_set_new(params, "serializationOptions",
			    json_pack("{ss s{si ss}}", "serialization", "deep",
				      "additionalParameters", "maxNodeDepth", 0,
				      "includeShadowTree", "all"));
	ask(errand, document->session, "Runtime.callFunctionOn", params, on_suspects);
}

/* Fails for an answer that is not the job's result. */
static int check_answer(const struct errand *errand, const json_t *result, struct fault *fault)
{
	const json_t *outcome = json_object_get(result, "result");
	const json_t *value = json_object_get(outcome, "value");
	const char *refusal = field_text(value, "refusal");

	if (field_exists(result, "exceptionDetails"))
		return fault_set(fault, FAULT_INTERNAL, "The page could not be examined: %.300s",
				 field_text(outcome, "description") ?: "");
	if (text_equal(refusal, "stale_ref"))
		return documents_stale(ref_of(errand), fault);
	if (refusal)
		return fault_set(fault, FAULT_INVALID_PARAMS, "The element %s %s.", ref_of(errand),
				 field_text(value, "message") ?: "");
	return 0;
}

static void on_job_done(const json_t *result, const char *error, void *errand)
{
	const struct world_call *call = call_of(errand);
	const json_t *value = json_object_get(json_object_get(result, "result"), "value");
	const struct document *document = documents_find(call->document_id);
	struct fault fault;

	if (error || !document || field_is_true(value, "is_gone"))
		on_gone(errand);
	else if (check_answer(errand, result, &fault) < 0)
		conclude(errand, NULL, &fault);
	else if (field_is_true(value, "wants_survey") && call->surveys < SURVEYS_MAX)
		survey(errand, document);
	else
		conclude(errand, value, NULL);
}

/* The errand looks after the page's own process. */
static void start_patience(struct errand *errand, const char *session)
{
	struct world_call *call = call_of(errand);
	uint64_t timeout_ms = (uint64_t)field_integer(errand->call->params, "timeout_ms");

	if (call->patience || tabs_find_by_session(session))
		return;
	call->patience = timer_new(on_silence, errand);
	timer_start(call->patience, MIN(timeout_ms / PATIENCE_SHARE, WORLD_FRAME_PATIENCE_MAX_MS));
}

static void run_job(struct errand *errand)
{
	const struct world_call *call = call_of(errand);
	const struct document *document = documents_find(call->document_id);

	if (!document) {
		on_gone(errand);
		return;
	}

	json_t *params =
		world_member_params(errand, document, "run",
				    json_pack("[{ss} {sO} {sb}]", "value", call->job, "value",
					      call->request, "value", call->surveys < SURVEYS_MAX));
	json_object_set_new(params, "awaitPromise", json_true());
	json_object_set_new(params, "returnByValue", json_true());
	start_patience(errand, document->session);
	ask(errand, document->session, "Runtime.callFunctionOn", params, on_job_done);
}

static void on_installed(const json_t *result, const char *error, void *context)
{
	struct errand *errand = context;
	struct world_call *call = call_of(errand);
	const char *entry_id = field_text(json_object_get(result, "result"), "objectId");

	/* If another errand was quicker, its copy of the script has the handles. */
	const struct document *document = documents_in_frame(call->session, call->frame_id);
	struct fault fault;

	if (!error && check_answer(errand, result, &fault) < 0) {
		conclude(errand, NULL, &fault);
		return;
	}
	if (!document && entry_id && (call->parent_id == 0 || documents_find(call->parent_id)))
		document = documents_add(&(struct document){ .parent_id = call->parent_id,
							     .tab_name = errand->tab->name,
							     .frame_id = call->frame_id,
							     .session = call->session,
							     .context_id = call->context_id,
							     .entry_id = (char *)entry_id });
	call->document_id = document ? document->id : 0;
	run_job(errand);
}

static void on_world(const json_t *result, const char *error, void *errand)
{
	struct world_call *call = call_of(errand);

	if (error) {
		on_gone(errand);
		return;
	}
	call->context_id = field_integer(result, "executionContextId");
	ask(errand, call->session, "Runtime.evaluate",
	    json_pack("{ss sI}", "expression", world_script, "contextId", call->context_id),
	    on_installed);
}

/* NULL if the frame's parent has gone. */
static const char *session_of_frame(const struct errand *errand)
{
	const struct world_call *call = call_of(errand);
	const struct document *parent = documents_find(call->parent_id);

	if (call->parent_id == 0)
		return errand->tab->session;
	return parent ? frames_session(call->frame_id) ?: parent->session : NULL;
}

static void open_frame(struct errand *errand)
{
	struct world_call *call = call_of(errand);
	const char *session = session_of_frame(errand);
	const struct document *known = documents_in_frame(session, call->frame_id);

	call->document_id = known ? known->id : 0;
	if (known || !session) {
		run_job(errand);
		return;
	}
	free(call->session);
	call->session = must_strdup(session);
	start_patience(errand, session);
	ask(errand, session, "Page.createIsolatedWorld",
	    json_pack("{ss ss}", "frameId", call->frame_id, "worldName", WORLD_NAME), on_world);
}

void world_run(struct errand *errand, json_int_t document_id, const char *job, json_t *request,
	       world_done_fn *on_done)
{
	*call_of(errand) = (struct world_call){
		.document_id = document_id,
		.job = job,
		.request = request,
		.on_done = on_done,
	};
	run_job(errand);
}

void world_run_in_frame(struct errand *errand, json_int_t parent_id, const char *frame_id,
			const char *job, json_t *request, world_done_fn *on_done)
{
	*call_of(errand) = (struct world_call){
		.job = job,
		.request = request,
		.on_done = on_done,
		.frame_id = must_strdup(parent_id ? frame_id : errand->tab->page_id),
		.parent_id = parent_id,
	};
	open_frame(errand);
}

int world_element(struct errand *errand, struct element *ret)
{
	struct fault fault;
	int r = documents_resolve(ref_of(errand), ret, &fault);

	if (r < 0)
		errand_fail_with(errand, &fault);
	return r;
}

static int choose_tab(json_t *params, struct fault *fault)
{
	const char *ref = field_text(params, "ref");
	const char *named = field_text(params, "tab");
	struct element element;

	if (!ref)
		return 0;

	int r = documents_resolve(ref, &element, fault);
	if (r < 0)
		return r;

	const char *name = documents_find(element.document_id)->tab_name;
	if (named && !text_equal(named, name))
		return fault_set(fault, FAULT_NOT_FOUND,
				 "The element %s is in %s, and not in %s; leave out \"tab\".", ref,
				 name, named);
	json_object_set_new(params, "tab", json_string(name));
	return 0;
}

void world_start(const struct errand_kind *kind, struct peer_call *call)
{
	struct fault fault;

	if (choose_tab(call->params, &fault) < 0)
		peer_fail_with(call, &fault);
	else
		errand_start(kind, call);
}
