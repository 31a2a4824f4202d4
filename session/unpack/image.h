/* An archive of any kind, from its first byte to the last parcel. */
#pragma once

#include "session/unpack/reading.h"

/* A refusal is sent too. Fails only if the last parcel cannot be. */
int image_send(struct reading *reading);
