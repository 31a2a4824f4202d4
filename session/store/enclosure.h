/* What a step of a build sees and may do. builder.h has the outline. */
#pragma once

#include "common/fault.h"
#include "session/identity.h"

/*
 * For the first process of the step's namespaces, whose ids are mapped and whose working directory
 * is the new root. Mounts that, and gives up for good all that the step is not to have.
 */
int enclosure_enter(const struct identity *identity, bool sees_host, struct fault *fault);
