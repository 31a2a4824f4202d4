/* The limits that more than one process has to agree on. */
#pragma once

#include <stddef.h>

#define KIB ((size_t)1024)
#define MIB (1024 * KIB)

/* One message of the API. */
#define MESSAGE_MAX (64 * MIB)
#define JSON_DEPTH_MAX 32
#define JSON_VALUES_MAX 500000

#define SCREEN_WIDTH_MIN 320
#define SCREEN_WIDTH_MAX 3840
#define SCREEN_HEIGHT_MIN 240
#define SCREEN_HEIGHT_MAX 2160

/* In bytes of UTF-8. Written as JSON, it fits in what the manager takes from a session. */
#define CLIPBOARD_MAX 500000

/* A value of browser.eval, in bytes of JSON. */
#define EVAL_VALUE_MAX (8 * MIB)

/* A session's connections through the `ports` route, and the entries of port.list. */
#define PORT_CONNECTIONS_MAX ((size_t)256)
#define PORT_LISTED_MAX 4096

/* The callers of one exposed port that wait to be taken up, and how long each does. */
#define PORT_CALLERS_MAX 64
#define PORT_CALLER_WAIT_MS 10000

/* A session's connections through the `cdp` route. */
#define CDP_CLIENTS_MAX ((size_t)32)

/* The entries of browser.downloads, and the bytes of each one's URL. */
#define DOWNLOADS_LISTED_MAX 256
#define DOWNLOAD_URL_MAX 1024

/* Egress rules in each list, and how many bytes of a bad one its error quotes. */
#define RULES_MAX 20000
#define RULE_QUOTED_MAX 300

/* How long a connection waits for a person's answer, unless the policy says otherwise. */
#define ASK_TIMEOUT_DEFAULT_S 60

/* The display tells the keeper of a person's input at most this often. */
#define INPUT_REPORT_MS 250

/* In bytes. */
#define UPSTREAM_URL_MAX 2048

/* A session's id is its node's name, a hyphen and 32 hex digits. */
#define NODE_NAME_MAX 30
#define SESSION_ID_SIZE (NODE_NAME_MAX + 1 + 32 + 1)

/* The certificate authorities that a machine trusts, on the host and in a session. */
#define ROOTS_BUNDLE_PATH "/etc/ssl/certs/ca-certificates.crt"
#define ROOTS_BUNDLE_MAX (16 * MIB)

/* The name of each session's own certificate authority starts so. */
#define AUTHORITY_NAME "deskbox session authority"

/* The snapshots of one session that may wait for each other, and each of a snapshot's three steps.
 */
#define SNAPSHOT_CALLS_MAX 16
#define SNAPSHOT_STEP_TIMEOUT_MS (30ULL * 60 * 1000)

/* The user that commands and the desktop run as, inside a session. */
#define AGENT_UID 1000
#define AGENT_HOME "/home/agent"
#define CHROMIUM_PROFILE AGENT_HOME "/.config/deskbox-chromium"

/* No kill frees a file, so files are kept in memory only with at least this much of it. */
#define MEMORY_FOR_FILES_MB(disk_mb) (((disk_mb)*3 + 1) / 2)

/* Commands leave the rest of a session's pids to the guest and the desktop: 64, or a quarter. */
#define COMMAND_PIDS(pids) ((pids) - ((pids) / 4 < 64 ? (pids) / 4 : 64))
