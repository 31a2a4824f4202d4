#include "session/page/aim.h"

#include "common/field.h"
#include "common/loop.h"
#include "common/own.h"
#include "common/text.h"

#define PATIENCE_MS 1000
#define RETRY_MS 30

/* Enough for each of the script's ways of scrolling, however slow the machine. */
#define ATTEMPTS_MIN 5

static const char *const purposes[] = {
	[AIM_SCROLL] = "scroll",
	[AIM_HOVER] = "hover",
	[AIM_CLICK] = "click",
};

/* The bits of MouseEvent.buttons, from the lowest. */
static const char *const buttons[] = { "left", "right", "middle", "back", "forward" };

static void begin_attempt(struct errand *errand, const json_t *result, const char *error);

static void keep(json_t **place, const json_t *value, const char *name)
{
	json_decref(*place);
	*place = json_incref(json_object_get(value, name));
}

static json_t *new_request(const struct aim *aim)
{
	return json_pack("{ss si sb}", "purpose", purposes[aim->purpose], "attempt", aim->attempt,
			 "is_last", aim->is_last);
}

static json_t *mouse_event(const struct aim *aim, const char *type)
{
	return json_pack("{ss sf sf si}", "type", type, "x",
			 json_number_value(json_array_get(aim->point, 0)), "y",
			 json_number_value(json_array_get(aim->point, 1)), "modifiers",
			 aim->modifiers);
}

static void meet_obstacle(struct errand *errand, const char *obstacle)
{
	struct aim *aim = errand->state;

	if (aim->is_last) {
		errand_fail(errand, FAULT_INVALID_PARAMS, "The element %s %.1000s.",
			    field_text(errand->call->params, "ref"), obstacle);
		return;
	}
	aim->attempt++;
	aim->is_last =
		aim->attempt + 1 >= ATTEMPTS_MIN && loop_now_ms() - aim->started_ms >= PATIENCE_MS;
	errand_pause(errand, RETRY_MS, begin_attempt);
}

/* A page may well answer a hover by replacing the element, or by covering it. */
static void on_checked(struct errand *errand, const json_t *value, const struct fault *fault)
{
	struct aim *aim = errand->state;
	bool is_click = aim->purpose == AIM_CLICK;
	const char *obstacle = is_click ? field_text(value, "obstacle") : NULL;

	if (fault && (is_click || fault->kind != FAULT_STALE_REF))
		errand_fail_with(errand, fault);
	else if (obstacle || (!fault && !field_is_true(value, "has_arrived") && !aim->is_last))
		meet_obstacle(errand, obstacle);
	else
		aim->on_aimed(errand);
}

static void on_moved(struct errand *errand, const json_t *result, const char *error)
{
	const struct aim *aim = errand->state;

	(void)result;
	(void)error;
	world_run(errand, aim->element.document_id, "checkPointer",
		  json_pack("{sI sO?}", "handle", aim->element.handle, "point", aim->own_point),
		  on_checked);
}

static void move_pointer(struct errand *errand)
{
	struct aim *aim = errand->state;

	aim->has_moved = true;
	errand_ask(errand, errand->tab->session, "Input.dispatchMouseEvent",
		   mouse_event(aim, "mouseMoved"), on_moved);
}

/* From the element's document, and then from each one around it. */
static void on_point(struct errand *errand, const json_t *value, const struct fault *fault)
{
	struct aim *aim = errand->state;

	if (fault) {
		errand_fail_with(errand, fault);
		return;
	}
	if (field_text(value, "obstacle")) {
		meet_obstacle(errand, field_text(value, "obstacle"));
		return;
	}

	const struct document *document = documents_find(aim->call.document_id);
	if (document->id == aim->element.document_id)
		keep(&aim->own_point, value, "point");
	keep(&aim->point, value, "point");
	keep(&aim->screen_point, value, "screen");

	if (document->parent_id) {
		json_t *request = new_request(aim);

		json_object_set_new(request, "frame", json_string(document->frame_id));
		json_object_set(request, "point", aim->point);
		world_run(errand, document->parent_id, "aimThrough", request, on_point);
	} else if (aim->purpose == AIM_SCROLL) {
		aim->on_aimed(errand);
	} else {
		move_pointer(errand);
	}
}

static void begin_attempt(struct errand *errand, const json_t *result, const char *error)
{
	struct aim *aim = errand->state;
	json_t *request = new_request(aim);

	(void)result;
	(void)error;
	if (aim->attempt == 0)
		aim->started_ms = loop_now_ms();
	json_object_set_new(request, "handle", json_integer(aim->element.handle));
	world_run(errand, aim->element.document_id, "aim", request, on_point);
}

void aim_start(struct errand *errand, enum aim_purpose purpose,
	       void (*on_aimed)(struct errand *errand))
{
	struct aim *aim = errand->state;

	aim->purpose = purpose;
	aim->on_aimed = on_aimed;
	if (world_element(errand, &aim->element) < 0)
		return;
	if (errand->tab == tabs_active()) {
		begin_attempt(errand, NULL, NULL);
		return;
	}

	/* A tab at the back draws nothing, and takes no input. */
	tabs_bring_forward(errand->tab);
	errand_ask(errand, errand->tab->session, "Page.bringToFront", NULL, begin_attempt);
}

void aim_click(struct errand *errand, const char *button, int count, errand_step_fn *on_sent)
{
	int bit = 0;

	for (size_t i = 0; i < ARRAY_SIZE(buttons); i++)
		if (text_equal(buttons[i], button))
			bit = 1 << i;

	/* All at once, so that no button stays down if the first press opens a dialog. */
	for (int i = 0; i < 2 * count; i++) {
		bool is_press = i % 2 == 0;
		json_t *event =
			mouse_event(errand->state, is_press ? "mousePressed" : "mouseReleased");

		json_object_update_new(event, json_pack("{ss si si sf}", "button", button,
							"buttons", is_press ? bit : 0, "clickCount",
							i / 2 + 1, "force", is_press ? 0.5 : 0.0));
		errand_ask(errand, errand->tab->session, "Input.dispatchMouseEvent", event,
			   i + 1 == 2 * count ? on_sent : NULL);
	}
}

void aim_finish(struct errand *errand)
{
	struct aim *aim = errand->state;

	world_finish(errand);
	json_decref(take_ptr(&aim->own_point));
	json_decref(take_ptr(&aim->point));
	json_decref(take_ptr(&aim->screen_point));
}
