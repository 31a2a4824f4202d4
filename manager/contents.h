/* file.read and file.write. The manager holds the data, so that the session need not. */
#pragma once

#include "manager/call.h"

void contents_read(struct call *call);
void contents_write(struct call *call);
