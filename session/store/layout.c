#include "session/store/layout.h"

#include <string.h>

#include "common/own.h"
#include "session/digest.h"
#include "session/oci.h"
#include "session/store/pax.h"

#define TYPE_INDEX "application/vnd.oci.image.index.v1+json"
#define TYPE_MANIFEST "application/vnd.oci.image.manifest.v1+json"
#define TYPE_CONFIG "application/vnd.oci.image.config.v1+json"
#define TYPE_LAYER "application/vnd.oci.image.layer.v1.tar"

/* OCI's tags cannot hold every name of a snapshot. */
#define TAG "latest"

/* What is unpacked from it stays as private as the archive. */
static int add_header(struct buffer *out, const char *path, mode_t type, uint64_t size)
{
	const struct pax_entry entry = {
		.path = path,
		.mode = type | (S_ISDIR(type) ? 0700 : 0600),
		.size = (int64_t)size,
	};

	return pax_format(&entry, out);
}

static int add_file(struct buffer *out, const char *path, const char *text)
{
	static const char zeroes[PAX_BLOCK_SIZE];

	return add_header(out, path, S_IFREG, strlen(text))
		       ?: buffer_append_text(out, text)
		       ?: buffer_append(out, zeroes, pax_padding(strlen(text)));
}

static char *locate(const struct packed *blob)
{
	return must_format(OCI_BLOBS "%s", strchr(blob->digest, ':') + 1);
}

static int add_blob(struct buffer *out, const json_t *document, struct packed *ret)
{
	AUTO_FREE char *text = json_dumps(document, JSON_COMPACT);
	if (!text)
		return -ENOMEM;

	ret->size = strlen(text);
	digest_of(text, ret->size, ret->digest);

	AUTO_FREE char *path = locate(ret);
	return add_file(out, path, text);
}

static json_t *describe(const char *type, const struct packed *blob)
{
	return json_pack("{ss ss sI}", "mediaType", type, "digest", blob->digest, "size",
			 (json_int_t)blob->size);
}

static int add_manifest(struct buffer *out, const struct label *label, const struct packed *layer,
			struct packed *ret)
{
	AUTO_JSON json_t *config =
		json_pack("{ss ss s{} s{ss s[s]}}", "architecture", OCI_ARCHITECTURE, "os", "linux",
			  "config", "rootfs", "type", "layers", "diff_ids", layer->digest);
	struct packed blob;

	int r = add_blob(out, config, &blob);
	if (r < 0)
		return r;

	AUTO_JSON json_t *manifest =
		json_pack("{si ss so s[o] so}", "schemaVersion", OCI_SCHEMA, "mediaType",
			  TYPE_MANIFEST, "config", describe(TYPE_CONFIG, &blob), "layers",
			  describe(TYPE_LAYER, layer), "annotations", label_format(label));
	return add_blob(out, manifest, ret);
}

static int add_index(struct buffer *out, const struct packed *manifest)
{
	json_t *descriptor = describe(TYPE_MANIFEST, manifest);

	json_object_set_new(descriptor, "annotations",
			    json_pack("{ss}", "org.opencontainers.image.ref.name", TAG));

	AUTO_JSON json_t *index = json_pack("{si ss s[o]}", "schemaVersion", OCI_SCHEMA,
					    "mediaType", TYPE_INDEX, "manifests", descriptor);
	AUTO_FREE char *text = json_dumps(index, JSON_COMPACT);
	return text ? add_file(out, OCI_INDEX, text) : -ENOMEM;
}

int layout_format(const struct label *label, const struct packed *layer, struct buffer *out)
{
	AUTO_FREE char *path = locate(layer);
	struct packed manifest;

	return add_file(out, OCI_LAYOUT, "{\"imageLayoutVersion\":\"1.0.0\"}")
		       ?: add_header(out, "blobs", S_IFDIR, 0)
		       ?: add_header(out, "blobs/sha256", S_IFDIR, 0)
		       ?: add_manifest(out, label, layer, &manifest)
		       ?: add_index(out, &manifest) ?: add_header(out, path, S_IFREG, layer->size);
}
