#include "session/launcher/choice.h"

#include <stdio.h>

#include "common/log.h"
#include "common/own.h"
#include "common/text.h"
#include "session/catalog.h"
#include "session/check.h"

/* An image can stand in for the desktop's programs: *ret_lack tells of the first that fails. */
static int check_machine(struct fault *ret_lack)
{
	const struct check_context context = { .identity = identity_spare(), .template_fd = -1 };
	struct fault fault;

	for (const struct check *check = checks; check->name; check++) {
		if (!check->required || check_run(check, &context, false, &fault) == 0)
			continue;
		if (!check->is_desktop) {
			log_line("%s %s", fault.message, check->fix);
			return -EOPNOTSUPP;
		}
		if (!ret_lack->message[0])
			*ret_lack = fault;
	}
	return 0;
}

static int find_image(int data_fd, const char *name, struct fault *fault)
{
	AUTO_CATALOG struct catalog catalog = CATALOG_EMPTY;
	AUTO_JSON json_t *record = NULL;

	return catalog_open(&catalog, data_fd, false, fault)
		       ?: catalog_read(&catalog, RECORD_IMAGE, name, &record, fault);
}

int choice_make(struct launch_ready *ready, int data_fd, const char *image)
{
	struct fault lack = { 0 }, fault;

	int r = check_machine(&lack);
	if (r < 0)
		return r;
	ready->host_has_desktop = !lack.message[0];

	if (text_equal(image, STORE_IMAGE_HOST)) {
		image = NULL;
	} else if (image && find_image(data_fd, image, &fault) < 0) {
		log_line("--image: %s", fault.message);
		return -ENOENT;
	} else if (!image && !ready->host_has_desktop &&
		   find_image(data_fd, STORE_IMAGE_DEFAULT, &fault) == 0) {
		image = STORE_IMAGE_DEFAULT;
		log_line("%s Sessions use the image \"%s\".", lack.message, image);
	}

	if (image)
		snprintf(ready->image, sizeof(ready->image), "%s", image);
	else if (!ready->host_has_desktop)
		log_warning("%s Only shell sessions will start: run `deskbox setup`.",
			    lack.message);
	return 0;
}
