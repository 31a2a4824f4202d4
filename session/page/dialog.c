#include "session/page/dialog.h"

#include "common/field.h"
#include "session/page/errand.h"

static void refuse(struct errand *errand)
{
	const struct tab *other = tabs_next(NULL);

	while (other && (!other->dialog || other == errand->tab))
		other = tabs_next(other);
	if (other)
		errand_fail(errand, FAULT_NOT_FOUND,
			    "No dialog is open in %s, but one is in %s; give that as \"tab\".",
			    errand->tab->name, other->name);
	else
		errand_fail(errand, FAULT_NOT_FOUND,
			    "No dialog is open in %s; it may have been answered already.",
			    errand->tab->name);
}

static void on_handled(struct errand *errand, const json_t *result, const char *error)
{
	(void)error;
	if (result)
		errand_reply(errand, NULL);
	else
		refuse(errand);
}

static void run(struct errand *errand)
{
	const json_t *params = errand->call->params;
	const struct tab *tab = errand->tab;

	errand_ask(errand, tab->session, "Page.handleJavaScriptDialog",
		   json_pack("{sb sO*}", "accept", field_is_true(params, "accept"), "promptText",
			     json_object_get(params, "text")
				     ?: json_object_get(tab->dialog, "default_text")),
		   on_handled);
}

void dialog_answer(struct peer_call *call, void *context)
{
	static const struct errand_kind kind = { .run = run, .works_on_dead_page = true };

	(void)context;
	errand_start(&kind, call);
}
