/* `deskbox image import`, whose last step other verbs share. */
#pragma once

#include "session/store/unpacker.h"

/* Gives the name to what unpacker_run has made of an image. */
int image_publish(struct job *job, const char *name, bool replace, struct unpacked *unpacked);
