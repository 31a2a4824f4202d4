#include "session/page/shot.h"

#include <sys/param.h>

#include "common/base64.h"
#include "common/field.h"
#include "session/page/errand.h"
#include "session/page/image.h"

/* Of what is drawn, before `fit`. Past these a page is cut off. */
#define SIDE_MAX 16384
#define AREA_MAX ((json_int_t)32 << 20)

struct area {
	json_int_t x, y, width, height;
};

/* In pixels as the screen has them, which a zoomed page's own are not. */
struct shot {
	double zoom;
	double scroll_x, scroll_y;
	json_int_t content_width, content_height;
	bool is_truncated;
};

static void on_captured(struct errand *errand, const json_t *result, const char *error)
{
	const struct shot *shot = errand->state;
	const json_t *coded = json_object_get(result, "data");
	AUTO_BUFFER struct buffer image = { 0 };
	uint32_t width, height;

	if (error)
		errand_fail(errand, FAULT_TOO_LARGE,
			    "The browser cannot draw that (%.200s); ask for less by \"region\", "
			    "\"fit\" or JPEG.",
			    error);
	else if (base64_decode(&image, json_string_value(coded), json_string_length(coded)) < 0 ||
		 image_measure(image.data, image.size, &width, &height) < 0)
		errand_fail(errand, FAULT_INTERNAL, "The browser's picture cannot be read.");
	else
		errand_reply_data(errand,
				  json_pack("{sO sI sI sb}", "format",
					    json_object_get(errand->call->params, "format"),
					    "width", (json_int_t)width, "height",
					    (json_int_t)height, "truncated", shot->is_truncated),
				  image.data, image.size);
}

static json_int_t entry(const json_t *list, size_t index)
{
	return json_integer_value(json_array_get(list, index));
}

/* Narrows area, which is all that there is, to a region of it. */
static int select_region(const json_t *region, struct area *area, struct fault *fault)
{
	struct area part = { entry(region, 0), entry(region, 1), entry(region, 2),
			     entry(region, 3) };

	if (part.x < 0 || part.y < 0 || part.width < 1 || part.height < 1 ||
	    part.x + part.width > area->width || part.y + part.height > area->height)
		return fault_set(fault, FAULT_INVALID_PARAMS,
				 "\"region\" must have an area, and lie within %lldx%lld.",
				 area->width, area->height);
	*area = part;
	return 0;
}

/* Returns whether it had to. */
static bool cut_to_limits(struct area *area)
{
	struct area whole = *area;

	area->width = MIN(area->width, SIDE_MAX);
	area->height = MIN(area->height, MIN(SIDE_MAX, AREA_MAX / area->width));
	return area->width < whole.width || area->height < whole.height;
}

/* No side shrinks to nothing, which Chromium would take for the whole viewport. */
static double fit_scale(const json_t *fit, const struct area *area)
{
	double width = (double)area->width, height = (double)area->height;
	double scale = MIN((double)entry(fit, 0) / width, (double)entry(fit, 1) / height);

	return fit ? MIN(1, MAX(scale, 1 / MIN(width, height))) : 1;
}

static void capture(struct errand *errand, const struct area *area, bool is_plain)
{
	const json_t *params = errand->call->params;
	const struct shot *shot = errand->state;
	bool full_page = field_is_true(params, "full_page");
	json_t *clip = NULL;

	if (!is_plain)
		clip = json_pack("{sf sf sI sI sf}", "x",
				 (double)area->x + (full_page ? 0 : shot->scroll_x), "y",
				 (double)area->y + (full_page ? 0 : shot->scroll_y), "width",
				 area->width, "height", area->height, "scale",
				 fit_scale(json_object_get(params, "fit"), area));
	errand_ask(errand, errand->tab->session, "Page.captureScreenshot",
		   json_pack("{sO sO sb sb so*}", "format", json_object_get(params, "format"),
			     "quality", json_object_get(params, "quality"), "optimizeForSpeed",
			     !field_is_true(params, "compact"), "captureBeyondViewport", full_page,
			     "clip", clip),
		   on_captured);
}

static json_int_t to_pixels(const struct shot *shot, double length)
{
	return MAX(1, (json_int_t)(length * shot->zoom + 0.5));
}

static void on_viewport(struct errand *errand, const json_t *result, const char *error)
{
	const json_t *size = json_object_get(json_object_get(result, "result"), "value");
	const json_t *params = errand->call->params;
	const json_t *region = json_object_get(params, "region");
	struct shot *shot = errand->state;
	bool full_page = field_is_true(params, "full_page");
	struct area area = { 0, 0, shot->content_width, shot->content_height };
	struct fault fault;

	if (error) {
		errand_fail(errand, FAULT_NOT_FOUND, "The page changed meanwhile; try again.");
		return;
	}
	if (!full_page)
		area = (struct area){ 0, 0, to_pixels(shot, (double)entry(size, 0)),
				      to_pixels(shot, (double)entry(size, 1)) };
	if (region && select_region(region, &area, &fault) < 0) {
		errand_fail_with(errand, &fault);
		return;
	}
	shot->is_truncated = cut_to_limits(&area);
	capture(errand, &area, !full_page && !region && !field_exists(params, "fit"));
}

static void on_metrics(struct errand *errand, const json_t *result, const char *error)
{
	const json_t *viewport = json_object_get(result, "cssVisualViewport");
	const json_t *content = json_object_get(result, "cssContentSize");
	struct shot *shot = errand->state;

	if (error) {
		on_viewport(errand, NULL, error);
		return;
	}
	shot->zoom = field_number(viewport, "zoom") > 0 ? field_number(viewport, "zoom") : 1;
	shot->scroll_x = field_number(viewport, "pageX") * shot->zoom;
	shot->scroll_y = field_number(viewport, "pageY") * shot->zoom;
	shot->content_width = to_pixels(shot, field_number(content, "width"));
	shot->content_height = to_pixels(shot, field_number(content, "height"));

	/* The metrics leave out the scroll bars. */
	errand_evaluate(errand, "[innerWidth, innerHeight]", on_viewport);
}

static void run(struct errand *errand)
{
	errand_ask(errand, errand->tab->session, "Page.getLayoutMetrics", NULL, on_metrics);
}

void shot_take(struct peer_call *call, void *context)
{
	static const struct errand_kind kind = {
		.run = run,
		.state_size = sizeof(struct shot),
		.is_heavy = true,
	};

	(void)context;
	errand_start(&kind, call);
}
