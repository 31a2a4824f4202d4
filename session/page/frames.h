/*
 * Frames that have a process of their own. We attach to each, under the session of its page or of
 * the frame around it, and never hold one up.
 */
#pragma once

/* After tabs_start. */
void frames_start(void);

/* Valid until the loop next runs. NULL for a frame that shares the session of its parent. */
const char *frames_session(const char *frame_id);
