#include "session/page/obstacle.h"

#include "common/buffer.h"
#include "common/field.h"

#define TABS_NAMED_MAX 50

int obstacle_check(const struct tab *tab, struct fault *fault)
{
	if (tab->crashed)
		return fault_set(fault, FAULT_PAGE_CRASHED,
				 "The page in %s has crashed, perhaps for lack of memory; load it "
				 "again by browser.navigate with \"reload\".",
				 tab->name);
	if (tab->dialog)
		return fault_set(fault, FAULT_DIALOG_OPEN,
				 "The page in %s is stopped by its %s dialog, \"%.300s\"; answer "
				 "that with browser.dialog.",
				 tab->name, field_text(tab->dialog, "type"),
				 field_text(tab->dialog, "message"));
	return 0;
}

void obstacle_unknown_tab(const char *name, struct fault *fault)
{
	AUTO_BUFFER struct buffer names = { 0 };
	const struct tab *tab = tabs_next(NULL);

	for (size_t i = 0; tab && i < TABS_NAMED_MAX; i++, tab = tabs_next(tab))
		buffer_printf(&names, "%s%s", i > 0 ? ", " : "", tab->name);
	fault_format(fault, FAULT_NOT_FOUND, "There is no tab \"%.40s\" (open: %.*s%s).", name,
		     (int)names.size, names.data ? (const char *)names.data : "",
		     tab ? ", and more" : "");
}

void obstacle_silence(const struct tab *tab, struct fault *fault)
{
	if (tab->navigating)
		fault_format(fault, FAULT_TIMEOUT,
			     "%s is still waiting for its next page to arrive; try again, or give "
			     "that up by browser.navigate with \"stop\".",
			     tab->name);
	else if (tabs_is_printing())
		fault_format(fault, FAULT_DIALOG_OPEN,
			     "The page in %s is stopped by the print preview; press Escape to "
			     "close that, and use browser.pdf.",
			     tab->name);
	else
		fault_format(fault, FAULT_TIMEOUT,
			     "The page in %s is too busy to answer, perhaps in an endless script; "
			     "try again, or end that with browser.navigate or browser.close.",
			     tab->name);
}
