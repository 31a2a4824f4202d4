#include "session/page/strip.h"

#include "session/page/errand.h"

static void list_run(struct errand *errand)
{
	json_t *list = json_array();

	for (const struct tab *tab = NULL; (tab = tabs_next(tab));) {
		json_t *entry = tabs_describe(tab);

		json_object_set_new(entry, "active", json_boolean(tab == tabs_active()));
		json_array_append_new(list, entry);
	}
	errand_reply(errand, json_pack("{so}", "tabs", list));
}

void strip_list(struct peer_call *call, void *context)
{
	static const struct errand_kind kind = { .run = list_run, .needs_no_tab = true };

	(void)context;
	errand_start(&kind, call);
}
