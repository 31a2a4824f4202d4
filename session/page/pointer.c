#include "session/page/pointer.h"

#include <string.h>
#include <strings.h>

#include "common/field.h"
#include "common/own.h"
#include "common/text.h"
#include "session/page/aim.h"

/* A page that takes longer over a click has had it all the same. */
#define HANDLING_MS 5000

enum {
	MODIFIER_ALT = 1,
	MODIFIER_CTRL = 2,
	MODIFIER_META = 4,
	MODIFIER_SHIFT = 8,
};

static const struct {
	const char *name;
	int bit;
} modifiers[] = {
	{ "alt", MODIFIER_ALT },      { "option", MODIFIER_ALT },   { "ctrl", MODIFIER_CTRL },
	{ "ctl", MODIFIER_CTRL },     { "control", MODIFIER_CTRL }, { "shift", MODIFIER_SHIFT },
	{ "super", MODIFIER_META },   { "meta", MODIFIER_META },    { "cmd", MODIFIER_META },
	{ "command", MODIFIER_META }, { "win", MODIFIER_META },	    { "windows", MODIFIER_META },
	{ "os", MODIFIER_META },
};

/* The display's names may also say which of the two keys: ShiftLeft, or Shift_L. */
static const char *const sides[] = { "", "left", "right", "_l", "_r" };

struct pointing {
	struct aim aim;
	char *clicked_session; /* Once the click is on its way. */
};

static bool is_side(const char *text, size_t size)
{
	for (size_t i = 0; i < ARRAY_SIZE(sides); i++)
		if (strlen(sides[i]) == size && strncasecmp(sides[i], text, size) == 0)
			return true;
	return false;
}

static int modifier_named(const char *name, size_t size)
{
	for (size_t i = 0; i < ARRAY_SIZE(modifiers); i++) {
		size_t stem = strlen(modifiers[i].name);

		if (stem <= size && strncasecmp(modifiers[i].name, name, stem) == 0 &&
		    is_side(name + stem, size - stem))
			return modifiers[i].bit;
	}
	return 0;
}

static int parse_modifiers(const char *chord, struct fault *fault)
{
	int bits = 0;

	for (const char *name = chord; name && *name;) {
		size_t size = strcspn(name, "+");
		int bit = modifier_named(name, size);

		if (!bit)
			return fault_set(fault, FAULT_INVALID_PARAMS,
					 "There is no modifier \"%.*s\"; join ctrl, shift, alt and "
					 "meta with +.",
					 (int)size, name);
		bits |= bit;
		name += size + (name[size] == '+');
	}
	return bits;
}

static void reply(struct errand *errand)
{
	const struct aim *aim = errand->state;

	errand_reply(errand, json_pack("{sO?}", "point", aim->screen_point));
}

static void on_handled(struct errand *errand, const json_t *result, const char *error)
{
	(void)result;
	(void)error;
	reply(errand);
}

static void click(struct errand *errand)
{
	struct pointing *pointing = errand->state;
	const json_t *params = errand->call->params;

	aim_click(errand, field_text(params, "button"), (int)field_integer(params, "count"),
		  on_handled);
	errand_pause(errand, HANDLING_MS, on_handled);

	/* Whatever becomes of the tab now is what the click did, and no failure of it. */
	pointing->clicked_session = must_strdup(take_ptr(&errand->tab)->session);
}

static void on_click_event(struct errand *errand, const char *session, const char *method,
			   const json_t *params)
{
	const char *clicked = ((struct pointing *)errand->state)->clicked_session;

	if ((text_equal(method, "Page.javascriptDialogOpening") && text_equal(session, clicked)) ||
	    (text_equal(method, "Target.detachedFromTarget") &&
	     text_equal(field_text(params, "sessionId"), clicked)))
		reply(errand);
}

static bool on_click_deadline(struct errand *errand)
{
	if (!((struct pointing *)errand->state)->clicked_session)
		return false;
	reply(errand);
	return true;
}

static bool on_hover_dialog(struct errand *errand)
{
	if (!((struct aim *)errand->state)->has_moved)
		return false;
	reply(errand);
	return true;
}

static void run_click(struct errand *errand)
{
	struct aim *aim = errand->state;
	struct fault fault;

	aim->modifiers = parse_modifiers(field_text(errand->call->params, "modifiers"), &fault);
	if (aim->modifiers < 0)
		errand_fail_with(errand, &fault);
	else
		aim_start(errand, AIM_CLICK, click);
}

static void run_hover(struct errand *errand)
{
	aim_start(errand, AIM_HOVER, reply);
}

static void run_scroll_to(struct errand *errand)
{
	aim_start(errand, AIM_SCROLL, reply);
}

static void finish(struct errand *errand)
{
	struct pointing *pointing = errand->state;

	aim_finish(errand);
	free(take_ptr(&pointing->clicked_session));
}

void pointer_click(struct peer_call *call, void *context)
{
	static const struct errand_kind kind = {
		.run = run_click,
		.state_size = sizeof(struct pointing),
		.finish = finish,
		.on_event = on_click_event,
		.on_deadline = on_click_deadline,
	};

	(void)context;
	world_start(&kind, call);
}

void pointer_hover(struct peer_call *call, void *context)
{
	static const struct errand_kind kind = {
		.run = run_hover,
		.state_size = sizeof(struct pointing),
		.finish = finish,
		.on_dialog = on_hover_dialog,
	};

	(void)context;
	world_start(&kind, call);
}

void pointer_scroll_to(struct peer_call *call, void *context)
{
	static const struct errand_kind kind = {
		.run = run_scroll_to,
		.state_size = sizeof(struct pointing),
		.finish = finish,
	};

	(void)context;
	world_start(&kind, call);
}
