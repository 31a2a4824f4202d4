#include "clients/cli/picture.h"

#include <fcntl.h>
#include <string.h>

#include "clients/cli/numbers.h"
#include "clients/cli/output.h"
#include "common/field.h"
#include "common/file.h"
#include "common/own.h"
#include "common/text.h"

#define DEFAULT_JPEG_PATH "screenshot.jpg"

static int save(const char *path, const struct buffer *picture, struct fault *fault)
{
	AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_NOCTTY | O_CLOEXEC, 0666);

	if (fd >= 0 && isatty(fd))
		return fault_set(fault, FAULT_INVALID_PATH, "%s is a terminal; name a file.", path);

	int r = fd < 0 ? -errno : file_write_all(fd, picture->data, picture->size);
	return r < 0 ? fault_errno(fault, r, "Cannot write %s", path) : 0;
}

static bool names_jpeg(const char *path)
{
	const char *suffix = strrchr(path, '.');

	return suffix && (strcasecmp(suffix, ".jpg") == 0 || strcasecmp(suffix, ".jpeg") == 0);
}

static const char *output_path(const json_t *given)
{
	bool is_jpeg = text_equal(field_text(given, "format"), "jpeg");

	return field_text(given, "output") ?: is_jpeg ? DEFAULT_JPEG_PATH : PICTURE_DEFAULT_PATH;
}

int picture_pass_region(const struct invocation *invocation, json_t *params)
{
	const char *region = field_text(invocation->options, "region");

	if (region && json_object_set_new(params, "region", numbers_split(region, ",", 4)) < 0)
		return invocation_refuse("--region is X,Y,WIDTH,HEIGHT, such as 0,0,640,400.");
	return 0;
}

int picture_check_path(const struct invocation *invocation, const char *path)
{
	if (text_equal(path, "-") && isatty(STDOUT_FILENO))
		return invocation_refuse("Standard output is a terminal; redirect it, or give "
					 "-o FILE.");
	if (text_equal(path, "-") && field_is_true(invocation->options, "json"))
		return invocation_refuse("--json needs standard output, so give -o FILE.");
	return 0;
}

int picture_pass_options(const struct invocation *invocation, json_t *params)
{
	static const char *const plain[] = { "format", "quality", "enlarge", "cursor", "compact" };
	const char *path = output_path(invocation->options);
	const char *fit = field_text(invocation->options, "fit");

	if (picture_check_path(invocation, path) != 0)
		return EXIT_USAGE;
	if (names_jpeg(path))
		json_object_set_new(params, "format", json_string("jpeg"));
	for (size_t i = 0; i < ARRAY_SIZE(plain); i++)
		invocation_pass(invocation, plain[i], params, plain[i]);

	if (fit && json_object_set_new(params, "fit", numbers_split(fit, "x", 2)) < 0)
		return invocation_refuse("--fit is WIDTHxHEIGHT, such as 1280x720.");
	return picture_pass_region(invocation, params);
}

int picture_deliver_to(struct invocation *invocation, const struct client_answer *answer,
		       const char *path)
{
	if (text_equal(path, "-"))
		return output_bytes(STDOUT_FILENO, &answer->data, &invocation->fault);

	int r = save(path, &answer->data, &invocation->fault);
	if (r < 0)
		return r;
	if (!field_is_true(invocation->options, "json"))
		return output_line(path, &invocation->fault);
	json_object_set_new(answer->result, "path", json_string(path));
	return output_json(answer->result, &invocation->fault);
}

int picture_deliver(struct invocation *invocation, const struct client_answer *answer)
{
	return picture_deliver_to(invocation, answer, output_path(invocation->options));
}
