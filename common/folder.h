/*
 * A folder is a directory that a session got from outside, as a share or as a copy. Both are at
 * FOLDER_HOME/NAME, and what they held at first is at FOLDER_ORIGINALS/NAME.
 */
#pragma once

#define FOLDER_HOME "/mnt"
#define FOLDER_ORIGINALS_NAME ".original"
#define FOLDER_ORIGINALS FOLDER_HOME "/" FOLDER_ORIGINALS_NAME

/* How many shares a manager may offer, and how many one session may have. */
#define FOLDER_OFFERS_MAX 256
#define FOLDER_SHARES_MAX 32
