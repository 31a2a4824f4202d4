/* The OCI image layout, in a tar file, that goes around an exported snapshot's layer. */
#pragma once

#include "common/buffer.h"
#include "session/store/label.h"
#include "session/store/packer.h"

/* Appends all that comes before the layer's bytes. After them comes only tar's end mark. */
int layout_format(const struct label *label, const struct packed *layer, struct buffer *out);
