#include "session/store/label.h"

#include <string.h>

#include "common/field.h"
#include "common/own.h"
#include "common/store.h"
#include "common/text.h"
#include "session/base.h"
#include "session/oci.h"
#include "session/parcel.h"

#define KEY_NAME "deskbox.snapshot.name"
#define KEY_CREATED "deskbox.snapshot.created"
#define KEY_IMAGE "deskbox.base.image"
#define KEY_DIGEST "deskbox.base.digest"
#define KEY_HOST "deskbox.base.host"

/* The end of the year 9999. */
#define CREATED_MAX 253402300799

struct label label_from_record(const char *name, const json_t *record)
{
	const json_t *former = json_object_get(record, "taken_on");
	const json_t *base = field_text(former, "image") ? former : json_object_get(record, "base");

	return (struct label){
		.name = name,
		.created = field_number(record, "created"),
		.image = field_text(base, "image"),
		.digest = field_text(base, "digest"),
		.host = field_text(base, "host"),
	};
}

json_t *label_format(const struct label *label)
{
	AUTO_FREE char *created = must_format("%jd", (intmax_t)label->created);

	return json_pack("{ss ss ss ss* ss* ss*}", OCI_SNAPSHOT_VERSION, LABEL_VERSION, KEY_NAME,
			 label->name, KEY_CREATED, created, KEY_IMAGE, label->image, KEY_DIGEST,
			 label->digest, KEY_HOST, label->image ? NULL : label->host ?: "");
}

static bool is_fingerprint(const char *text)
{
	size_t length = 0;

	while (text && text[length] >= ' ' && text[length] <= '~')
		length++;
	return text && !text[length] && length <= BASE_FINGERPRINT_MAX;
}

/* Returns the key of the first annotation that is missing or wrong, or NULL. */
static const char *fill(const json_t *annotations, struct label *label)
{
	long long created;

	label->name = field_text(annotations, KEY_NAME);
	if (!store_name_is_valid(label->name))
		return KEY_NAME;
	if (text_parse_integer(field_text(annotations, KEY_CREATED) ?: "", 0, CREATED_MAX,
			       &created) < 0)
		return KEY_CREATED;
	label->created = (double)created;

	if (!field_exists(annotations, KEY_IMAGE)) {
		const char *host = field_text(annotations, KEY_HOST);

		label->host = host && *host ? host : NULL;
		return is_fingerprint(host) ? NULL : KEY_HOST;
	}
	label->image = field_text(annotations, KEY_IMAGE);
	label->digest = field_text(annotations, KEY_DIGEST);
	if (!store_name_is_valid(label->image))
		return KEY_IMAGE;
	return parcel_is_digest(label->digest) ? NULL : KEY_DIGEST;
}

int label_parse(const json_t *annotations, struct label *ret, struct fault *fault)
{
	const char *version = field_text(annotations, OCI_SNAPSHOT_VERSION);
	struct label label = { 0 };

	if (!version)
		return fault_set(fault, FAULT_INVALID_PARAMS,
				 "The archive is not from `deskbox snapshot export`. If it is a "
				 "container's image, use `deskbox image import`.");
	if (!text_equal(version, LABEL_VERSION))
		return fault_set(
			fault, FAULT_UNSUPPORTED,
			"The archive's snapshot has the format \"%.40s\", and this deskbox "
			"knows only " LABEL_VERSION ": upgrade deskbox.",
			version);

	const char *flaw = fill(annotations, &label);
	if (flaw)
		return fault_set(fault, FAULT_INVALID_PARAMS,
				 "The archive's manifest has no valid \"%s\": export it again.",
				 flaw);
	*ret = label;
	return 0;
}
