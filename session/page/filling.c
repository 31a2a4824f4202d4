#include "session/page/filling.h"

#include "common/field.h"
#include "session/page/world.h"

static void on_filled(struct errand *errand, const json_t *value, const struct fault *fault)
{
	if (fault)
		errand_fail_with(errand, fault);
	else
		errand_reply(errand, json_pack("{ss*}", "value", field_text(value, "value")));
}

/* The page's answer to the new value. */
static bool on_dialog(struct errand *errand)
{
	errand_reply(errand, NULL);
	return true;
}

static void run(struct errand *errand)
{
	json_t *value = json_object_get(errand->call->params, "value");
	struct element element;

	if (world_element(errand, &element) == 0)
		world_run(errand, element.document_id, "fill",
			  json_pack("{sI sO?}", "handle", element.handle, "value", value),
			  on_filled);
}

void filling_fill(struct peer_call *call, void *context)
{
	static const struct errand_kind kind = {
		.run = run,
		.state_size = sizeof(struct world_call),
		.finish = world_finish,
		.on_dialog = on_dialog,
	};

	(void)context;
	world_start(&kind, call);
}
