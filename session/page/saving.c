#include "session/page/saving.h"

#include <sys/stat.h>

#include "common/field.h"
#include "common/own.h"
#include "common/text.h"
#include "session/page/browser.h"
#include "session/page/tabs.h"

struct denial {
	const void *denier;
	char *browser_context; /* Empty for the default one. */
};

static struct {
	char *default_context; /* Its id, as targets give it. */
	json_t *targets;       /* The latest list. */

	struct denial denials[SAVING_DENIALS_MAX];
	size_t denial_count;
} saving;

static json_t *behavior(const char *browser_context, bool deny)
{
	return json_pack("{ss ss sb ss*}", "behavior", deny ? "deny" : "allowAndName",
			 "downloadPath", SAVING_DIRECTORY, "eventsEnabled", true,
			 "browserContextId", *browser_context ? browser_context : NULL);
}

void saving_adopt(const char *browser_context)
{
	if (tabs_cdp())
		tabs_tell(NULL, "Browser.setDownloadBehavior", behavior(browser_context, false));
}

static void remove_denial(size_t index)
{
	free(saving.denials[index].browser_context);
	saving.denials[index] = saving.denials[--saving.denial_count];
}

void saving_forget(const char *browser_context)
{
	for (size_t i = saving.denial_count; i-- > 0;)
		if (text_equal(saving.denials[i].browser_context, browser_context))
			remove_denial(i);
}

const char *saving_check_wish(const json_t *wish)
{
	const char *behavior = field_text(wish, "behavior");

	if (!text_equal(behavior, "allow") && !text_equal(behavior, "allowAndName") &&
	    !text_equal(behavior, "default") && !text_equal(behavior, "deny"))
		return "Invalid parameters: behavior has to be allow, allowAndName, default or "
		       "deny";
	if (field_exists(wish, "browserContextId") && !field_text(wish, "browserContextId"))
		return "Invalid parameters: browserContextId has to be a string";
	return NULL;
}

json_t *saving_choose(const char *browser_context, const void *denier)
{
	if (!browser_context || text_equal(browser_context, saving.default_context))
		browser_context = "";
	saving_forget(browser_context);

	bool deny = denier && saving.denial_count < SAVING_DENIALS_MAX;
	if (deny)
		saving.denials[saving.denial_count++] =
			(struct denial){ denier, must_strdup(browser_context) };
	return behavior(browser_context, deny);
}

void saving_lift_denials(const void *denier)
{
	for (size_t i = saving.denial_count; i-- > 0;) {
		if (saving.denials[i].denier != denier)
			continue;
		saving_adopt(saving.denials[i].browser_context);
		remove_denial(i);
	}
}

static bool is_known(const char *browser_context, const json_t *created)
{
	const json_t *id;
	size_t i;

	json_array_foreach(created, i, id)
		if (text_equal(json_string_value(id), browser_context))
			return true;
	return text_equal(browser_context, saving.default_context);
}

static void on_contexts(const json_t *result, const char *error, void *context)
{
	const json_t *created = json_object_get(result, "browserContextIds"), *target;
	size_t i;

	(void)error;
	(void)context;
	json_array_foreach(saving.targets, i, target) {
		const struct tab *tab = tabs_find(field_text(target, "targetId"));

		if (tab && tab->session &&
		    !is_known(field_text(target, "browserContextId"), created))
			tabs_tell(tab->session, "Page.setDownloadBehavior", behavior("", false));
	}
}

static void on_targets(const json_t *result, const char *error, void *context)
{
	(void)error;
	(void)context;
	json_decref(saving.targets);
	saving.targets = json_incref(json_object_get(result, "targetInfos"));

	const char *first = field_text(json_array_get(saving.targets, 0), "browserContextId");
	if (!saving.default_context && first)
		saving.default_context = must_strdup(first);
	cdp_call(tabs_cdp(), &(struct cdp_request){ .method = "Target.getBrowserContexts",
						    .on_answer = on_contexts });
}

/*
 * The context of an incognito window can be reached only through one of its pages, and forgets the
 * setting when that page closes.
 */
static void find_incognito_tabs(struct tab *changed)
{
	(void)changed;
	if (tabs_cdp())
		cdp_call(tabs_cdp(), &(struct cdp_request){ .method = "Target.getTargets",
							    .params = tabs_list_params(),
							    .on_answer = on_targets });
}

static void on_browser_ready(struct cdp *cdp, void *context)
{
	(void)cdp;
	(void)context;
	free(take_ptr(&saving.default_context));
	saving_adopt("");
	find_incognito_tabs(NULL);
}

void saving_start(void)
{
	static struct browser_client client = { .on_ready = on_browser_ready };
	static struct tabs_observer observer = {
		.on_attach = find_incognito_tabs,
		.on_detach = find_incognito_tabs,
	};

	mkdir(SAVING_DIRECTORY, 0755);
	tabs_observe(&observer);
	browser_add_client(&client);
}
