#include "display/camera.h"

#include <string.h>
#include <sys/param.h>

#include "common/field.h"
#include "common/own.h"
#include "common/text.h"
#include "display/encode.h"
#include "display/region.h"
#include "display/scale.h"
#include "display/strips.h"
#include "display/view.h"

/* Enough for the size that a model sees, a zoom and a thumbnail, each a copy of its pixels. */
#define SUBJECTS_MAX 3

/* What a shot shows, and the PNG of that so far. */
struct subject {
	struct view_shape shape;
	struct view *view;
	struct strips *strips;
};

struct camera {
	struct xlink *link;
	struct capture *capture;
	struct strips *screen_strips;	       /* The plain screen needs no view. */
	struct subject subjects[SUBJECTS_MAX]; /* The one used last is first. */
	struct buffer image;
};

struct camera *camera_new(struct xlink *link, struct capture *capture)
{
	struct camera *camera = must_alloc(sizeof(*camera));

	*camera = (struct camera){ .link = link, .capture = capture };
	camera->screen_strips = strips_new();
	return camera;
}

static int parse_shape(const json_t *options, const struct canvas *screen, struct view_shape *ret,
		       struct fault *fault)
{
	const json_t *fit = json_object_get(options, "fit");

	int r = region_parse(json_object_get(options, "region"), screen->width, screen->height,
			     &ret->region, fault);
	if (r < 0)
		return r;

	/* No picture is larger than the screen, so none costs more than the plain one. */
	int box_width = fit ? (int)MIN(json_integer_value(json_array_get(fit, 0)), screen->width)
			    : screen->width;
	int box_height = fit ? (int)MIN(json_integer_value(json_array_get(fit, 1)), screen->height)
			     : screen->height;

	ret->width = ret->region.width;
	ret->height = ret->region.height;
	if (field_is_true(options, "enlarge"))
		scale_fill(&ret->width, &ret->height, box_width, box_height);
	else
		scale_fit(&ret->width, &ret->height, box_width, box_height);
	return 0;
}

static bool is_plain(const struct view_shape *shape, const struct canvas *screen)
{
	return shape->region.width == screen->width && shape->region.height == screen->height &&
	       shape->width == screen->width && shape->height == screen->height;
}

static const struct subject *find_subject(struct camera *camera, const struct view_shape *shape)
{
	struct subject *subjects = camera->subjects;
	size_t i = 0;

	while (i < SUBJECTS_MAX && memcmp(&subjects[i].shape, shape, sizeof(*shape)) != 0)
		i++;
	if (i == SUBJECTS_MAX) {
		i--;
		view_free(subjects[i].view);
		strips_free(subjects[i].strips);
		subjects[i] = (struct subject){ *shape, view_new(*shape), strips_new() };
	}

	struct subject found = subjects[i];
	memmove(subjects + 1, subjects, i * sizeof(*subjects));
	subjects[0] = found;
	return &subjects[0];
}

static int encode(struct camera *camera, const struct canvas *canvas, struct strips *strips,
		  const json_t *options, struct shot *ret, struct fault *fault)
{
	bool is_jpeg = text_equal(field_text(options, "format"), "jpeg");
	bool compact = field_is_true(options, "compact");

	*ret = (struct shot){ is_jpeg ? "jpeg" : "png", canvas->width, canvas->height,
			      &camera->image };
	buffer_consume(&camera->image, camera->image.size);
	if (is_jpeg)
		return encode_jpeg(canvas, (int)field_integer(options, "quality"), compact,
				   &camera->image, fault);
	if (compact)
		return encode_compact_png(canvas, &camera->image, fault);

	int r = strips_encode(strips, canvas, &ret->image);
	return r < 0 ? fault_errno(fault, r, "Cannot encode the PNG") : 0;
}

int camera_shoot(struct camera *camera, const json_t *options, struct shot *ret,
		 struct fault *fault)
{
	const struct canvas *screen = capture_canvas(camera->capture);
	bool with_cursor = field_is_true(options, "cursor");
	AUTO_CURSOR struct cursor cursor = { 0 };
	struct view_shape shape;

	if (capture_refresh(camera->capture, fault) < 0 ||
	    parse_shape(options, screen, &shape, fault) < 0 ||
	    (with_cursor && cursor_fetch(camera->link, &cursor, fault) < 0))
		return -EINVAL;
	if (!with_cursor && is_plain(&shape, screen))
		return encode(camera, screen, camera->screen_strips, options, ret, fault);

	const struct subject *subject = find_subject(camera, &shape);
	int r = view_update(subject->view, screen, &cursor);
	if (r < 0)
		return fault_errno(fault, r, "Cannot make the screenshot");
	return encode(camera, view_canvas(subject->view), subject->strips, options, ret, fault);
}
