/* The keeper's side of a recording: it feeds the scribe (scribe.h), and never waits for a disk. */
#pragma once

#include "common/peer.h"
#include "session/session.h"

/* The caller keeps session alive. */
void recorder_init(const struct session *session);

/* The manager's methods recording.prepare and recording.start, and the display's recording.open. */
void recorder_on_prepare(struct peer_call *call, void *context);
void recorder_on_start(struct peer_call *call, void *context);
void recorder_on_open(struct peer_call *call, void *context);

/* Records the events that have been logged since the last call. */
void recorder_catch_up(void);

/* For a description: `state`, `reason` and `limit_mb`, or null with no recording. */
json_t *recorder_describe(void);

/* Has the display record the screen as it is now, and waits at most that long for it. */
void recorder_take_last_frame(int timeout_ms);

/* Ends the recording with the event `ended`. Borrows reason. */
void recorder_finish(json_t *reason);
