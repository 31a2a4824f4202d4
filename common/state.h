/* Where a manager keeps its state, and so where its clients look for it. */
#pragma once

#define STATE_SYSTEM_DIR "/var/lib/deskbox"

/* In the state directory. The files hold one line each. */
#define STATE_TOKEN_FILE "token"
#define STATE_URL_FILE "url"
#define STATE_DATA_PATH_FILE "data-dir" /* The absolute path of the latest manager's. */
#define STATE_SESSIONS_DIR "sessions"
#define STATE_ENDINGS_DIR "endings"
#define STATE_DATA_DIR "data" /* Unless --data-dir names another. */

/* Returns $XDG_STATE_HOME/deskbox or ~/.local/state/deskbox, to be freed, or NULL with no home. */
char *state_user_dir(void);
