/* Where a manager keeps its state, and so where its clients look for it. */
#pragma once

#define STATE_SYSTEM_DIR "/var/lib/deskbox"

/* In the state directory. The first two hold one line each. */
#define STATE_TOKEN_FILE "token"
#define STATE_URL_FILE "url"
#define STATE_SESSIONS_DIR "sessions"

/* Returns $XDG_STATE_HOME/deskbox or ~/.local/state/deskbox, to be freed, or NULL with no home. */
char *state_user_dir(void);
