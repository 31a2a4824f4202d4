#include "manager/base.h"

#include "common/field.h"
#include "common/text.h"

static struct launch_ready machine;

void base_init(const struct launch_ready *ready)
{
	machine = *ready;
}

int base_choose(json_t *params, struct fault *fault)
{
	const char *image = field_text(params, "image") ?: machine.image[0] ? machine.image : NULL;

	if (field_exists(params, "snapshot"))
		return 0;
	if (image && !text_equal(image, STORE_IMAGE_HOST)) {
		json_object_set_new(params, "image", json_string(image));
		return 0;
	}

	json_object_del(params, "image");
	if (machine.host_has_desktop || text_equal(field_text(params, "kind"), "shell"))
		return 0;
	return fault_set(
		fault, FAULT_UNSUPPORTED,
		"The host's /usr lacks what a desktop needs. Use the kind \"shell\" or an "
		"\"image\", or run `deskbox setup` on the manager's machine and restart it.");
}
