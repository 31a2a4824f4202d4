#!/bin/bash
# Fills in a form in a new desktop. Needs a running manager, and deskbox on the PATH.
set -e
form=$(base64 -w0 "$(dirname "$0")/form.html")
id=$(deskbox create "data:text/html;base64,$form") # Also prints a URL to watch it at.
trap 'deskbox rm "$id"' EXIT
deskbox type "$id" $'Ada Lovelace\tada@example.com\tHello from an agent.'
deskbox step "$id" 'key=Tab Return' -o signed.png
